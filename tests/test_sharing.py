"""Jobs of a sweep that differ only in online settings pretrain once, and nothing else changes."""

import signal
from pathlib import Path

import pytest

from o2o.cli.main import main
from o2o.training import starting_point
from o2o.training.phases import OfflinePhase, Phase
from tests.support import TINY, final_state, read_metrics, same


@pytest.fixture
def offline_steps(monkeypatch):
    """The number of each offline step that is taken."""
    taken = []

    def advance(phase):
        taken.append(phase.step)
        Phase.advance(phase)

    monkeypatch.setattr(OfflinePhase, "advance", advance)
    return taken


def sweep(*overrides):
    main(["train", "-m", *TINY, "run_dir=sweep", *overrides])


def job(pattern):
    (folder,) = Path("sweep").glob(f"*{pattern}*")
    return folder


def test_a_beta_sweep_pretrains_once_with_the_results_of_an_unshared_run(finished_run, offline_steps):
    sweep("algo.beta=0,10,inf,100.0")
    assert offline_steps == list(range(20))
    assert read_metrics(job("beta-100")) == read_metrics(finished_run)
    assert same(final_state(job("beta-100")), final_state(finished_run))
    assert not same(final_state(job("beta-0")), final_state(finished_run))
    assert (job("beta-100") / "checkpoints" / "pretrained.pt").exists()


@pytest.mark.parametrize(
    ("swept", "pretrainings"),
    [
        ("algo=o2o,calql,cql", 2),
        ("replay=mix,online", 1),
        ("algo.online.penalty.weight=0,5", 1),
        ("algo.penalty.weight=0,5", 2),
        ("online.envs=1,2", 1),
        ("offline.n_step=1,2", 2),
        ("seed=0,1", 2),
        ("task.reward.scale=1,10", 2),
        ("task.collect.seed=0,1", 2),
    ],
)
def test_only_what_pretraining_depends_on_keeps_jobs_apart(swept, pretrainings, offline_steps):
    sweep(swept, "online.steps=0")
    assert offline_steps.count(0) == pretrainings


def test_an_edit_to_o2o_does_not_reuse_an_earlier_pretraining(offline_steps, monkeypatch):
    package = Path("package")
    package.mkdir()
    monkeypatch.setattr(starting_point.o2o, "__file__", str(package / "__init__.py"))
    for beta, code in ((1, "a = 1"), (2, "a = 1"), (3, "a = 2")):
        (package / "losses.py").write_text(code)
        sweep(f"algo.beta={beta}", "online.steps=0")
    assert offline_steps.count(0) == 2


def test_another_job_carries_on_an_interrupted_pretraining(finished_run, offline_steps, monkeypatch):
    counting = OfflinePhase.advance

    def advance(phase):
        counting(phase)
        if len(offline_steps) == 13:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(OfflinePhase, "advance", advance)
    with pytest.raises(SystemExit):
        sweep("algo.beta=10,100.0")
    sweep("algo.beta=100.0,10")
    assert offline_steps == list(range(20))
    assert read_metrics(job("beta-100")) == read_metrics(finished_run)
    assert read_metrics(job("beta-10+"))[:3] == read_metrics(finished_run)[:3]
