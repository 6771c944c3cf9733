import errno
import itertools
import json
import shutil
import signal
import time
from pathlib import Path

import pytest
import torch

import o2o
from o2o.replay import Replay
from o2o.runs.checkpoints import Checkpoints, DamagedCheckpoint, read_checkpoint, write_sealed
from o2o.runs.folder import RunFolder
from o2o.training.experiment import Experiment
from o2o.training.starting_point import on_its_own_device
from tests.datasets import episode, spec_of, write_minari
from tests.support import (
    MADE_UP,
    SHORT,
    TINY,
    TINY_ONLINE,
    composed,
    final_state,
    launch,
    read_metrics,
    refusal,
    run_command,
    same,
)


def assert_same_run(first, second):
    assert read_metrics(first) == read_metrics(second)
    assert same(final_state(first), final_state(second))


@pytest.fixture
def copied_run(finished_run):
    return Path(shutil.copytree(finished_run, "run"))


@pytest.mark.parametrize("moment", ["offline:17", "hand-over", "online:37", "checkpoint-write"])
def test_a_killed_run_resumes_bit_for_bit(finished_run, moment):
    code, output = run_command(moment, "train", *TINY, "run_dir=run", python=("-m", "tests.dying"))
    assert code == -signal.SIGKILL, output
    code, output = run_command("train", *TINY, "run_dir=run")
    assert code == 0 and "Resuming from" in output, output
    assert_same_run("run", finished_run)
    assert not list(Path("run").rglob(".partial*"))


@pytest.mark.parametrize("envs", [1, 3])
def test_the_ant_resumes_in_mid_episode_bit_for_bit(envs):
    ant = (*TINY, "task=antmaze-umaze", "task.dataset=generated", "eval.episodes=1", f"online.envs={envs}")
    o2o.train(*ant, "run_dir=unbroken")
    o2o.train(*ant, "run_dir=run", "online.steps=43")
    o2o.train(*ant, "run_dir=run")
    assert_same_run("run", "unbroken")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGUSR2])
def test_a_signal_saves_the_run_and_nobody_else_can_enter_it(number):
    endless = ("train", *TINY, "offline.steps=1000000", "checkpoint.every=1000000", "run_dir=run")
    process = launch(*endless)
    try:
        while process.poll() is None and not (Path("run/metrics.jsonl").exists() and read_metrics("run")):
            time.sleep(0.1)
        assert "Another process is using run" in refusal(*endless)
        process.send_signal(number)
        output = process.communicate(timeout=60)[0]
    finally:
        process.kill()
    assert process.returncode == 128 + number
    assert f"saved at offline step {final_state('run')['step']}" in output
    assert final_state("run")["step"] >= read_metrics("run")[-1]["step"]


def test_a_finished_run_is_left_alone(copied_run):
    def files():
        return {path: path.stat().st_mtime_ns for path in copied_run.rglob("*.*") if path.name != ".lock"}

    before = files()
    assert o2o.train(*TINY, "run_dir=run") == json.loads((copied_run / "summary.json").read_text())
    assert files() == before


def test_raising_online_steps_gives_the_run_that_was_long_from_the_start(finished_run):
    for steps in (0, 33, 60):
        o2o.train(*TINY, f"online.steps={steps}", "run_dir=run")
    assert_same_run("run", finished_run)


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("algo.beta=10", "algo.beta=100.0, not 10"),
        ("algo.critic.polyak=0.5", "algo.critic.polyak=0.05, not 0.5"),
        ("algo=calql", 'algo.name="o2o", not "calql"'),
        ("seed=1", "seed=0, not 1"),
        ("offline.steps=30", "offline.steps=20, not 30"),
        ("online.steps=30", "online.steps=60, not 30"),
    ],
)
def test_other_settings_are_refused_by_name(finished_run, override, cause):
    assert cause in refusal("train", *TINY, override, f"run_dir={finished_run}")


@pytest.mark.parametrize("steps", [60, 70])
def test_other_data_at_the_same_path_is_refused(steps):
    settings = (
        *SHORT,
        MADE_UP,
        "task=custom",
        "task.dataset=dataset",
        "task.max_episode_steps=5",
        "run_dir=run",
    )
    write_minari([episode("Pendulum-v1", [-1, -2])], spec_of("Pendulum-v1"))
    o2o.train(*settings)
    shutil.rmtree("dataset")
    write_minari([episode("Pendulum-v1", [-1, -3])], spec_of("Pendulum-v1"))
    assert "other data than task.dataset" in refusal("train", *settings, f"online.steps={steps}")
    assert Path("run/summary.json").exists()


@pytest.mark.parametrize("name", ["config.yaml", "metrics.jsonl"])
def test_someone_elses_files_are_not_overwritten(name):
    Path(name).write_text("mine: 1")
    assert name in refusal("train", *TINY, "run_dir=.")
    assert Path(name).read_text() == "mine: 1"


def test_a_config_saved_on_windows_reads_the_same(copied_run, finished_run):
    config = copied_run / "config.yaml"
    config.write_text(config.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert RunFolder(copied_run).settings() == RunFolder(finished_run).settings()


def flip_a_weight(data):
    at = data.index(final_state("run")["agent"]["critic.weight0"].numpy().tobytes())
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize("damage", [lambda data: data[:1000], lambda data: b"", flip_a_weight])
def test_a_damaged_checkpoint_loses_only_the_work_since_the_one_before(
    copied_run, finished_run, damage, capsys
):
    (copied_run / "summary.json").unlink()
    newest = copied_run / "checkpoints" / "online-0000000060.pt"
    newest.write_bytes(damage(newest.read_bytes()))
    o2o.train(*TINY, "run_dir=run")
    assert "Resuming from online step 50" in capsys.readouterr().out
    assert_same_run("run", finished_run)


def test_a_full_disk_keeps_the_last_good_checkpoint(finished_run, monkeypatch):
    def full(_):
        if Path("run/checkpoints/online-0000000030.pt").exists() and list(
            Path("run/checkpoints").glob(".partial*")
        ):
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", full)
        assert "No space left" in refusal("train", *TINY, "run_dir=run")
    assert final_state("run")["step"] == 30
    o2o.train(*TINY, "run_dir=run")
    assert_same_run("run", finished_run)


@pytest.mark.parametrize(("phase", "good_batches"), [("offline", 14), ("online", 34)])
def test_divergence_stops_the_run_and_keeps_the_last_good_checkpoint(phase, good_batches, monkeypatch):
    gather, batches = Replay.gather, itertools.count()

    def poisoned(*arguments):
        batch = gather(*arguments)
        return batch if next(batches) < good_batches else batch._replace(reward=batch.reward * torch.nan)

    monkeypatch.setattr(Replay, "gather", poisoned)
    message = refusal("train", *TINY, "run_dir=run")
    assert f"diverged by {phase} step 16: critic/td_loss is not finite" in message
    kept = Checkpoints(Path("run")).newest()
    assert (kept.phase, kept.step) == (phase, 10)
    assert all(tensor.isfinite().all() for tensor in kept.agent.values())
    assert not Path("run/summary.json").exists()
    assert "0 +1 diverged" in str(o2o.read_report("run"))

    monkeypatch.setattr(Replay, "gather", gather)
    o2o.train(*TINY, "online.steps=12", "run_dir=run")
    assert not RunFolder(Path("run")).has_diverged()


class Planted:
    def __reduce__(self):
        return open, ("ran", "w")


def test_a_checkpoint_never_runs_code(copied_run):
    write_sealed(copied_run / "checkpoints" / "pretrained.pt", {"format_version": 1, "agent": Planted()})
    assert "was not opened" in refusal("eval", "run", "checkpoint=pretrained")
    assert not Path("ran").exists()


def test_a_checkpoint_from_a_later_release_is_not_taken_for_a_damaged_one(copied_run):
    write_sealed(copied_run / "checkpoints" / "online-0000000060.pt", {"format_version": 99})
    with pytest.raises(o2o.O2OError, match="has format 99"):
        Checkpoints(copied_run).newest()


def test_an_environment_that_ignores_its_seed_still_resumes(capsys):
    import tests.own_env  # noqa: F401

    path = write_minari([episode("UnseededSlider-v0", [1, 2])], spec_of("UnseededSlider-v0"))
    for steps in (1, 9):
        o2o.train(
            *SHORT, MADE_UP, "task=custom", f"task.dataset={path}", f"online.steps={steps}", "run_dir=run"
        )
    assert "starts afresh" in capsys.readouterr().out
    assert len(final_state("run")["phase"]["online_rows"]) == 9


def test_a_run_from_init_from_resumes_without_its_source(copied_run):
    for name, steps in (("unbroken", 30), ("child", 13)):
        o2o.train(*TINY_ONLINE, "init_from=run", f"online.steps={steps}", f"run_dir={name}")
    shutil.rmtree(copied_run)
    o2o.train(*TINY_ONLINE, "init_from=run", "online.steps=30", "run_dir=child")
    assert_same_run("child", "unbroken")


def test_a_flipped_bit_anywhere_in_a_checkpoint_is_noticed(finished_run):
    original = finished_run / "checkpoints" / "pretrained.pt"
    assert torch.load(original)["step"] == 20
    data, damaged = original.read_bytes(), Path("damaged.pt")
    for at in [*range(0, len(data), 997), *range(len(data) - 200, len(data))]:
        damaged.write_bytes(data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :])
        with pytest.raises(DamagedCheckpoint):
            read_checkpoint(damaged)


def test_a_finished_run_without_checkpoints_is_not_overwritten(copied_run, finished_run):
    shutil.rmtree(copied_run / "checkpoints")
    assert "no checkpoint to extend" in refusal("train", *TINY, "online.steps=70", "run_dir=run")
    assert read_metrics("run") == read_metrics(finished_run)


def test_an_unfinished_run_can_be_shortened_to_any_step_not_yet_passed(copied_run):
    (copied_run / "summary.json").unlink()
    (copied_run / "checkpoints" / "online-0000000060.pt").unlink()
    assert "online.steps=40" in refusal("train", *TINY, "online.steps=40", "run_dir=run")
    for name in ("run", "unbroken"):
        o2o.train(*TINY, "online.steps=55", f"run_dir={name}")
    assert_same_run("run", "unbroken")


def test_the_same_data_under_another_name_resumes():
    settings = (*SHORT, MADE_UP, "task=custom", "task.max_episode_steps=5", "run_dir=run")
    path = write_minari([episode("Pendulum-v1", [-1, -2])], spec_of("Pendulum-v1"))
    o2o.train(*settings, f"task.dataset={path}", "online.steps=5")
    o2o.train(*settings, f"task.dataset={path.rename('moved')}", "online.steps=9")
    assert final_state("run")["step"] == 9


def test_extending_a_run_keeps_its_earlier_summary(copied_run):
    earlier = (copied_run / "summary.json").read_text()
    o2o.train(*TINY, "online.steps=61", "run_dir=run")
    assert (copied_run / "summary-60.json").read_text() == earlier
    assert not list(copied_run.glob("metrics-*"))


@pytest.mark.parametrize("lost", ["*.pt", "online-*"])
def test_a_rerun_keeps_the_metrics_that_no_checkpoint_holds(copied_run, finished_run, lost):
    for path in [copied_run / "summary.json", *copied_run.glob(f"checkpoints/{lost}")]:
        path.unlink()
    o2o.train(*TINY, "online.steps=1", "run_dir=run")
    assert (copied_run / "metrics-1.jsonl").read_bytes() == (finished_run / "metrics.jsonl").read_bytes()


@pytest.mark.parametrize(("lost", "finished"), [("online-*", True), ("*60.pt", True), ("online-*", False)])
def test_an_earlier_policy_never_stands_in_for_the_latest(copied_run, lost, finished):
    for path in [*copied_run.glob(f"checkpoints/{lost}"), *[copied_run / "summary.json"] * (not finished)]:
        path.unlink()
    with pytest.raises(o2o.O2OError, match="no checkpoint of its fine-tuned policy"):
        o2o.load_policy("run")
    assert o2o.evaluate("run", "checkpoint=pretrained", "workers=1")["phase"] == "offline"


def test_a_run_resumes_with_another_device_name_and_is_named_by_its_uneven_evaluations(finished_run):
    o2o.train(*TINY, "online.steps=40", "run_dir=run")
    summary = o2o.train(*TINY, "device=auto", "eval.every=10", "log.every=5", "threads=null", "run_dir=run")
    assert same(final_state("run")["agent"], final_state(finished_run)["agent"])
    online = [line for line in read_metrics("run") if line["phase"] == "online" and "eval/return" in line]
    assert [line["step"] for line in online] == [20, 40, 50, 60] and not summary["evaluated_evenly"]
    assert "eval.every=mixed" in str(o2o.read_report("run"))


def test_the_kind_of_device_binds_a_run_but_not_its_index(copied_run, monkeypatch):
    automatic, second = (
        Experiment.of(composed(*TINY, f"device={d}", "run_dir=run")) for d in ("auto", "cuda:1")
    )
    config = copied_run / "config.yaml"
    config.write_text(config.read_text().replace("device: cpu", "device: cuda:0"))
    RunFolder(copied_run).check_accepts(second.plain_settings(), second.reads)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert (automatic.device.type, on_its_own_device(automatic).device.type) == ("cuda", "cpu")
    assert on_its_own_device(automatic.placed("new")).device.type == "cuda"
