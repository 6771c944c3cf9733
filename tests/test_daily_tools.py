"""`o2o resume`, longer pretraining, TensorBoard and an optimising sweeper."""

import json
import shutil
import struct
from pathlib import Path

import pytest
from tensorboardX.proto.event_pb2 import Event

import o2o
from o2o.cli.main import main
from o2o.runs.folder import RunFolder
from tests.recordings import save_pendulum
from tests.support import SHORT, TINY, final_state, read_metrics, refusal, run_command, same


def test_a_run_resumes_from_another_folder_with_nothing_retyped(tmp_path, monkeypatch):
    Path("conf/preset").mkdir(parents=True)
    Path("conf/preset/mine.yaml").write_text("# @package _global_\npreset.name: mine\nalgo.gamma: 0.9\n")
    settings = (*save_pendulum(), *SHORT, "--config-dir", "conf", "preset=mine", "algo.beta=7")
    o2o.train(*settings, "run_dir=unbroken")
    o2o.train(*settings, "online.steps=33", "run_dir=runs/a b")
    shutil.rmtree("conf")
    monkeypatch.chdir("runs")
    main(["resume", "a b", "online.steps=60"])
    assert Path.cwd() == tmp_path / "runs"
    assert same(final_state("a b"), final_state("../unbroken"))
    assert RunFolder(Path("a b")).origin() == RunFolder(Path("../unbroken")).origin()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("run", "seed=4"), "seed=0, not 4"),
        (("run", "algo=iql"), "keeps its algo"),
        (("run", "offline.steps=30"), "has fine-tuned"),
        (("elsewhere",), "not a run folder"),
    ],
)
def test_what_would_make_it_another_run_is_refused(finished_run, arguments, cause):
    shutil.copytree(finished_run, "run")
    assert cause in refusal("resume", *arguments)
    assert read_metrics("run") == read_metrics(finished_run)


def test_a_pretraining_that_is_lengthened_equals_one_that_was_long(finished_run):
    o2o.train(*TINY, "offline.steps=13", "online.steps=0", "run_dir=run")
    summary = o2o.resume("run", "offline.steps=20", "online.steps=60")
    assert same(final_state("run"), final_state(finished_run))
    assert read_metrics("run") == read_metrics(finished_run)
    assert summary["pretraining"]["steps"] == RunFolder(Path("run")).origin().pretraining.steps == 20
    assert json.loads(Path("run/summary-offline-13.json").read_text())["pretraining"]["steps"] == 13


def test_a_pretraining_whose_rate_decays_to_its_end_is_not_lengthened():
    o2o.train(*TINY, "algo=iql", "online.steps=0", "run_dir=run")
    assert "actor_decay_steps follows" in refusal("resume", "run", "offline.steps=30")


def read_events(path):
    data, place = path.read_bytes(), 0
    while place < len(data):
        (size,) = struct.unpack_from("Q", data, place)
        yield Event.FromString(data[place + 12 : place + 12 + size])
        place += 16 + size


def test_tensorboard_holds_each_line_once_after_a_resume():
    o2o.train(*TINY, "tensorboard=true", "online.steps=33", "run_dir=run")
    o2o.resume("run", "online.steps=60")
    (path,) = Path("run/tensorboard").iterdir()
    points = [
        (event.step, value.simple_value)
        for event in read_events(path)
        for value in event.summary.value
        if value.tag == "online/critic/q"
    ]
    lines = [line for line in read_metrics("run") if line["phase"] == "online" and "critic/q" in line]
    assert points == [(line["step"], pytest.approx(line["critic/q"])) for line in lines]


def test_optuna_maximises_and_its_best_settings_are_printed():
    sweeper = ("hydra/sweeper=optuna", "hydra.sweeper.n_trials=3", "hydra.sweeper.n_jobs=1")
    swept = ("algo.actor.learning_rate=interval(0.001,0.1)", "online.steps=0", "run_dir=sweep")
    code, output = run_command("train", "-m", *sweeper, *save_pendulum(), *SHORT, *swept)
    assert code == 0, output
    runs = [RunFolder(path.parent) for path in Path("sweep").glob("*/summary.json")]
    best = max(runs, key=lambda run: run.summary()["final_score"])
    assert len(runs) == 3
    assert (
        f"algo.actor.learning_rate={best.settings()['algo']['actor']['learning_rate']}"
        in output.splitlines()[-2]
    )
