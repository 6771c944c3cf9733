"""A run goes on as it began: past an extension, a later release and a scheduler's signals."""

import json
import re
import shutil
import signal
from dataclasses import replace
from pathlib import Path

import pytest

import o2o
from o2o.cli.main import main
from o2o.data.load import load_dataset
from o2o.runs.folder import RunFolder
from o2o.training.experiment import Experiment
from o2o.training.interrupts import StopRequest, handling
from tests.recordings import save_pendulum
from tests.report_runs import write_run
from tests.support import SHORT, final_state, refusal, same


@pytest.fixture
def words():
    return (*SHORT, *save_pendulum(), "offline.steps=2", "online.steps=2", "eval.episodes=1")


@pytest.mark.parametrize(("phase", "online"), [("online", 2), ("offline", 0)])
def test_a_sweep_skips_a_job_that_was_extended(words, phase, online, capsys):
    words = [word for word in words if not word.startswith("online.steps")]
    command = ["train", "-m", *words, f"online.steps={online}", "seed=0,1", "run_dir=sweep"]
    main(command)
    job = min(Path("sweep").glob("*/"), key=lambda path: path.name.startswith("."))
    o2o.resume(job, f"{phase}.steps=5")
    before = (job / "summary.json").read_text()
    main(command)
    assert capsys.readouterr().out.count("already finished") == 2
    assert (job / "summary.json").read_text() == before
    assert o2o.read_report("sweep").tasks[0].protocol[f"{phase}.steps"] == "2"


def test_the_heading_has_the_steps_of_most_runs():
    for seed, steps in enumerate([100, 200, 200]):
        write_run(f"runs/{seed}", changes={"online.steps": steps}, seed=seed)
    assert [row.method for row in o2o.read_report("runs").rows] == ["o2o", "o2o (online.steps=100)"]


def later_release(monkeypatch, change):
    monkeypatch.setattr("o2o.training.run.load_dataset", lambda *given: change(load_dataset(*given)))


@pytest.mark.parametrize("borrows", [False, True])
def test_a_run_keeps_the_unit_of_its_rewards(words, borrows, monkeypatch):
    def rescaled(dataset):
        reward = replace(dataset.task.reward, scale=3 * dataset.task.reward.scale)
        return replace(dataset, task=replace(dataset.task, reward=reward))

    if borrows:
        o2o.train(*words, "run_dir=source")
        words = [*(word for word in words if not word.startswith("offline.")), "init_from=source"]
    unbroken = o2o.train(*words, "online.steps=6", "run_dir=unbroken")
    o2o.train(*words, "run_dir=run")
    later_release(monkeypatch, rescaled)
    assert o2o.resume("run", "online.steps=6")["reward"] == unbroken["reward"]
    assert same(final_state("run"), final_state("unbroken"))


def test_a_newer_check_stops_a_new_run_but_not_one_that_has_begun(words, monkeypatch):
    def doubted(dataset):
        dataset.findings.add("rewards", "A new doubt.")
        return dataset

    o2o.train(*words, "run_dir=run")
    shutil.copytree("run", "stopped", ignore=shutil.ignore_patterns("summary.json"))
    later_release(monkeypatch, doubted)
    for name in ("run", "stopped"):
        assert o2o.resume(name, "online.steps=3")["dataset"]["problems"] == ["A new doubt."]
    assert "A new doubt" in refusal("train", *words, "run_dir=new")
    save_pendulum(g=9.99)
    assert re.search("A new doubt|other data", refusal("resume", "run", "online.steps=4"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_requeue_is_not_forgotten_for_the_signal_beside_it(order):
    handled, numbers = [], [signal.SIGUSR2, signal.SIGTERM][::order]

    def schedulers(number, _):
        handled.append(number)

    schedulers.__module__ = "submitit.core.job_environment"
    with handling(numbers, schedulers), StopRequest() as stop:
        for number in numbers:
            signal.raise_signal(number)
        assert not handled and stop.leave_to_scheduler()
        assert handled == numbers and stop.signal_number is None


def test_a_combination_that_no_paper_ran_says_so_and_changes_nothing_else(words, monkeypatch, capsys):
    assert not o2o.train(*words, "run_dir=runs/a", "seed=1")["published"]
    o2o.train(*words, "run_dir=runs/b")
    assert "o paper ran" not in capsys.readouterr().out + str(o2o.read_report("runs"))
    plain = Experiment.plain_settings

    def marked(experiment):
        settings = plain(experiment)
        return settings | {"preset": settings["preset"] | {"published": False}}

    monkeypatch.setattr(Experiment, "plain_settings", marked)
    Path("runs/b/summary.json").unlink()
    o2o.train(*words, "run_dir=runs/b")
    assert "no paper ran" in capsys.readouterr().out
    assert json.loads(Path("runs/b/summary.json").read_text())["published"] is False
    assert "preset.published" not in RunFolder(Path("runs/b")).origin().overrides
    report = o2o.read_report("runs")
    assert [row.seeds for row in report.rows] == [2] and "No paper ran" in str(report)
