"""The AntMaze table never blends two experiments, and its data is named."""

import sys

import pytest

import o2o
from scripts import d4rl_summary
from tests.report_runs import write_run

GENERATED = {"task.name": "antmaze-umaze-v2", "task.dataset": "generated"}


@pytest.fixture
def summarize(monkeypatch, capsys):
    def printed(folder):
        monkeypatch.setattr(sys, "argv", ["d4rl_summary.py", folder])
        d4rl_summary.main()
        return capsys.readouterr().out

    return printed


def test_a_sweep_that_has_only_begun_gets_its_cells(summarize):
    write_run("sweep/a", (20, 50, 80), GENERATED)
    write_run("sweep/b", (40, 50, 90), GENERATED, seed=1)
    write_run("sweep/c", (20, 30, 40), GENERATED | {"algo.beta": 0.0})
    write_run("sweep/d", (0, 0, 0), GENERATED, seed=2, finished=False)
    printed = summarize("sweep")
    assert "|umaze|30 → 85|20 → 40|||||||" in printed and "antmaze-umaze-v2 on generated" in printed


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"online.steps": 400}, "o2o has run on umaze in several ways"),
        ({"task.dataset": "mine.hdf5"}, "o2o has run on umaze in several ways"),
        ({"task.name": "antmaze-umaze"}, "no place for o2o on antmaze-umaze"),
        ({"algo.name": "fql"}, "no place for fql"),
    ],
)
def test_another_experiment_in_the_folder_is_refused(summarize, change, cause):
    write_run("sweep/a", changes=GENERATED)
    data = {"fingerprint": change.get("task.dataset", "aaaa")}
    write_run("sweep/b", changes=GENERATED | change, seed=1, dataset=data)
    with pytest.raises(SystemExit, match=cause):
        summarize("sweep")


def test_a_missing_folder_is_named(summarize):
    with pytest.raises(SystemExit, match="error: nowhere does not exist"):
        summarize("nowhere")


def test_a_report_says_which_scores_are_not_the_benchmarks():
    write_run("generated", changes=GENERATED)
    write_run("official", changes={"task.name": "antmaze-umaze-v2"})
    generated, official = (
        o2o.read_report(name).tables["results"].notes for name in ("generated", "official")
    )
    assert any("Not on D4RL's official file" in note for note in generated)
    assert not any("D4RL" in note for note in official)
