"""Which runs a report averages, what it calls them, and the numbers that it gives."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import o2o
from o2o.runs.folder import RunFolder
from tests.report_runs import write_run
from tests.support import ROOT, read_metrics, refusal

CALQL = {"algo.name": "calql"}
CELLS = [[1, 1], [1, 2], [1, 3], [2, 3]]


def write_seeds(name, finals, changes=None, **options):
    for seed, final in enumerate(finals):
        write_run(f"runs/{name}-{seed}", (20, 50, final), changes, seed=seed, **options)


def read():
    return o2o.read_report("runs")


def seeds_by(column):
    """Also holds that no two rows have one name."""
    rows = read().rows
    assert len({(row.task, row.method) for row in rows}) == len(rows)
    return {getattr(row, column): row.seeds for row in rows}


def lines(table):
    return [line for section in read().tables[table].sections for line in section.lines]


def test_the_table_holds_scores_regret_and_lengths_with_intervals():
    write_seeds("o2o", [70, 80, 90])
    assert lines("results") == [
        ["o2o", "3", "20.0†", "80.0 [55.2, 100.0]", "0.350 ± 0.124", "260.0†", "140.0 ± 49.7"]
    ]
    assert lines("gains") == [["o2o", "3", "+60.0 ± 24.8", "-120.0 ± 49.7"]]
    assert "† No interval" in str(read())


def test_a_run_without_pretraining_has_no_offline_score():
    write_seeds("golf", [70, 80], {"algo.name": "disc_golf", "offline.steps": 0})
    (row,) = read().rows
    assert (row.offline, row.offline_length, row.final.value) == (None, None, 75)
    assert "gains" not in read().tables


def test_differences_from_calql_pair_the_seeds_that_both_have():
    write_seeds("o2o", [11, 52, 93, 0])
    write_seeds("calql", [10, 50, 90], CALQL)
    assert lines("paired") == [["o2o", "3", "+0.0†", "+2.0 ± 2.5", "-0.010 ± 0.012", "-4.0 ± 5.0"]]


def test_a_longer_run_is_named_and_its_regret_is_not_compared():
    write_seeds("calql", [10, 50], CALQL)
    write_seeds("cql", [20, 70], {"algo.name": "cql"})
    write_seeds("o2o", [20, 70], {"online.steps": 400})
    regrets = {row.method: row.regret is not None for row in read().tables["paired"].rows}
    assert regrets == {"o2o (online.steps=400)": False, "cql": True}


def test_ablations_are_named_by_what_they_change():
    arms = [{}, {"algo.beta": 0}, {"algo.beta": float("inf")}, {"algo.beta": 200.0}, {"algo.gate": "actor"}]
    for index, changes in enumerate([*arms, CALQL, CALQL | {"online.steps": 0}]):
        write_seeds(index, [1, 2], changes)
    ablations = ["o2o beta=0", "o2o beta=200", "o2o beta=inf", "o2o gate=actor"]
    assert list(seeds_by("method")) == ["o2o", *ablations, "calql", "calql (offline only)"]
    assert "Otherwise, where they apply: beta=100, gate=target," in read().tables["results"].notes[-1]


@pytest.mark.parametrize(
    "changes",
    [
        {"algo.penalty.weight": 1.0},
        {"algo.online.beta": 1.0},
        {"algo.online.critic.output_scale": None},
        {"algo.new_setting": True},
        {"task.reward.scale": 1.0},
        {"replay.mode": "append", "replay.offline_ratio": None},
        {"preset.name": "paper"},
        {"offline.steps": 0},
        {"online.steps": 400},
        {"eval.episodes": 5},
        {"task.goal": [3, 3]},
    ],
    ids=str,
)
def test_unlike_runs_are_never_averaged(changes):
    write_run("runs/a", seed=0)
    write_run("runs/b", changes=changes, seed=1)
    assert set(seeds_by("method").values()) == {1} and len(read().rows) == 2


def test_where_and_how_a_run_was_computed_splits_nothing():
    write_run("runs/a")
    moved = {"device": "cuda", "workers": 4, "task.dataset": "/copy", "checkpoint.every": 7, "algo.beta": 100}
    write_run("runs/b", changes=moved, seed=1)
    assert seeds_by("method") == {"o2o": 2}


def test_different_data_under_one_name_is_another_task():
    write_run("runs/a")
    write_run("runs/b", seed=1, dataset={"fingerprint": "bbbb"})
    assert seeds_by("task") == {"pointmaze-umaze, data=aaaa": 1, "pointmaze-umaze, data=bbbb": 1}


def test_variants_are_tasks_with_short_names_that_notes_spell_out():
    variants = [{"task.change.open": [[2, 1]]}, {"task.change.actuators": 0.5}, {"task.collect.cells": CELLS}]
    for index, changes in enumerate([{}, *variants]):
        write_seeds(index, [1, 2], changes)
    names = {name.removeprefix("pointmaze-umaze") for name in seeds_by("task")}
    assert names == {"", ", changed walls", ", actuators ×0.5", ", limited coverage"}
    assert "changed walls: change.open=[[2,1]]." in str(read()) and "cells=[4 cells]." in str(read())


def test_a_variant_is_named_when_alone_and_told_from_its_like():
    write_run("runs/a", changes={"task.change.open": [[2, 1]]})
    assert list(seeds_by("task")) == ["pointmaze-umaze, changed walls"]
    write_run("runs/b", changes={"task.change.open": [[2, 2]]})
    write_run("runs/c", changes={"task.collect.cells": CELLS})
    write_run("runs/d", changes={"task.collect.cells": [*CELLS[1:], [3, 3]]})
    assert len(seeds_by("task")) == 4


def test_the_interquartile_mean_pools_success_for_methods_that_ran_everywhere():
    write_seeds("a", [0, 10, 20])
    write_seeds("b", [60, 90, 100], {"task.name": "pointmaze-large"})
    write_seeds("c", [500, 900], {"task.name": "custom", "task.env_id": "Hopper-v5"}, score_is="return")
    write_seeds("d", [1, 2, 3], CALQL)
    table = read().tables["iqm"]
    assert [(row.method, row.final.value) for row in table.rows] == [("o2o", pytest.approx(130 / 3))]
    assert "Left out for lack of a task: calql." in table.notes
    assert read().tables["scores"].columns[1:] == ["Hopper-v5 (return)", "pointmaze-umaze", "pointmaze-large"]
    assert "Seeds: 2, 3, 3, by column." in read().tables["scores"].notes[0]
    write_seeds("e", [4], {"algo.name": "cql"})
    assert [line[2] for line in lines("scores")][1:] == ["20.0 → 2.0 [0.0, 4.5]", "20.0 → 4.0 (1)"]


def write_borrowers(name, source, finals=(70, 80, 90), changes=None, **options):
    for seed, final in enumerate(finals):
        borrowed = {"init_from": source.format(seed)} | (changes or {})
        write_run(f"runs/{name}-{seed}", (20, 50, final), borrowed, seed=seed, **options)


def test_seeds_that_start_from_their_own_pretrainings_are_one_group():
    write_seeds("whole", [1, 2, 3])
    write_seeds("calql", [1, 2, 4], CALQL)
    for beta in (0, 10):
        write_borrowers(beta, "pre/seed-{}", changes={"algo.beta": beta})
    assert seeds_by("method") == {"o2o": 3, "o2o beta=0": 3, "o2o beta=10": 3, "calql": 3}
    assert [row.seeds for row in read().tables["paired"].rows] == [3, 3, 3] and not read().warnings


def test_a_borrowed_pretraining_is_named_where_nothing_else_differs():
    write_seeds("whole", [1, 2, 3])
    write_borrowers("same", "pre/seed-{}")
    write_borrowers("zero", "pre/seed-{}", changes={"algo.beta": 0})
    assert set(seeds_by("method")) == {"o2o", "o2o beta=0", "o2o init_from=*"}


def test_unlike_pretrainings_split_their_seeds_though_their_folders_are_gone():
    for seed, (source, weight) in enumerate([("first", 5), ("second", 5), ("third", 1)]):
        write_run(f"pre/{source}", changes={"algo.offline.penalty.weight": weight}, seed=seed)
        write_run(f"runs/{seed}", changes={"init_from": f"pre/{source}"}, seed=seed)
    shutil.rmtree("pre")
    assert seeds_by("method") == {"o2o": 2, "o2o algo.offline.penalty.weight=1": 1} and not read().warnings


def test_old_borrowers_are_pooled_only_where_their_paths_differ_by_the_seed_alone():
    write_borrowers("a", "cql-seed{}", old=True)
    write_borrowers("b", "calql-seed{}", (1, 2, 3), old=True)
    write_run("runs/c", changes={"init_from": "other"}, seed=3, old=True)
    write_run("runs/d", changes={"init_from": "cql-seed4"}, seed=4)
    assert seeds_by("method") == {
        **{"o2o init_from=calql-seed*": 3, "o2o init_from=cql-seed*": 3},
        **{"o2o init_from=other": 1, "o2o init_from=*": 1},
    }
    note = "Older runs started from calql-seed*, cql-seed*, other. Nothing more was recorded of those."
    assert note in read().tables["results"].notes


def test_runs_from_before_and_after_a_default_changed_are_told_apart():
    write_run("runs/today")
    write_run("runs/chosen", changes={"algo.beta": 0}, seed=1)
    config = write_run("runs/earlier", changes={"algo.beta": 0, "algo.gamma": 0.9}, seed=2) / "config.yaml"
    stored = yaml.safe_load(config.read_text())
    del stored["origin"]["overrides"]["algo.beta"], stored["origin"]["overrides"]["algo.gamma"]
    config.write_text(yaml.safe_dump(stored, sort_keys=False))
    assert set(seeds_by("method")) == {"o2o gamma=0.99 beta=100", "o2o gamma=0.9 beta=0", "o2o beta=0"}


@pytest.mark.parametrize("old", [False, True])
def test_seeds_of_one_pretraining_are_marked_as_dependent(old):
    write_run("pre")
    write_seeds("o2o", [1, 2, 3], {"init_from": "pre"}, old=old)
    assert lines("results")[0][1] == "3‡" and "not independent" in str(read())


def test_a_repeated_seed_counts_once():
    write_seeds("o2o", [70, 90])
    write_run("runs/rerun", (20, 50, 0))
    report = o2o.read_report(["runs", "runs/o2o-1", Path("runs").resolve()])
    assert [(row.seeds, row.final.value) for row in report.rows] == [(2, 80)]
    (warning,) = report.warnings
    assert "runs/rerun" in warning and "results differ" in warning


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("changes", [{}, {"init_from": "pre"}])
def test_an_unfinished_run_is_marked_and_counts_in_no_number(changes, old):
    write_seeds("o2o", [70, 90], changes, old=old)
    running = write_run("runs/running", (0, 0), changes, seed=2, finished=False, old=old)
    with (running / "metrics.jsonl").open("a") as file:
        file.write('{"phase": "onl')
    assert [line[1:4] for line in lines("results")] == [["2 +1 unfinished", "20.0†", "80.0 [0.0, 100.0]"]]
    assert not read().warnings


def test_hidden_folders_and_other_programs_files_are_not_runs():
    write_run("runs/a")
    write_run("runs/.pretraining/key", seed=1)
    Path("runs/notes").mkdir()
    Path("runs/notes/config.yaml").write_text("theme: dark\n")
    assert seeds_by("method") == {"o2o": 1} and not read().warnings


def test_files_saved_on_windows_read_the_same():
    write_seeds("o2o", [70, 80, 90])
    clean = str(read())
    for path in Path("runs/o2o-1").iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert str(read()) == clean


def test_a_format_1_run_groups_with_its_like_of_today():
    stored = ROOT / "tests/stored/run-v1"
    shutil.copytree(stored, "runs/old", ignore=shutil.ignore_patterns("checkpoints"))
    shutil.copytree("runs/old", "runs/new")
    folder = RunFolder(Path("runs/new"))
    summary, metrics = folder.summary(), read_metrics("runs/new")
    folder.begin(folder.settings() | {"seed": 1}, folder.origin(), metrics)
    Path("runs/new/summary.json").write_text(json.dumps(summary))
    (row,) = read().rows
    assert (row.task, row.seeds, row.score_is, row.regret) == ("Pendulum-v1", 2, "return", None)
    assert row.final.value == pytest.approx(-30.7796156)
    assert "don't replay as recorded" in read().warnings[0]


def test_mixed_simulators_are_warned_of():
    for seed, version in enumerate(["3.3.0", "3.4.0"]):
        write_run(f"runs/{seed}", seed=seed, versions={"mujoco": version})
    assert read().warnings == ["The runs on pointmaze-umaze mix mujoco 3.3.0 and 3.4.0."]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("config.yaml", "a: [", "not valid YAML"),
        ("config.yaml", "format_version: 99", "Upgrade o2o"),
        ("config.yaml", "format_version: 6", "damaged"),
        ("config.yaml", None, "no config.yaml"),
        ("metrics.jsonl", "{\n{}\n", "line 1"),
        ("metrics.jsonl", "", "no evaluation"),
        ("metrics.jsonl", None, "metrics.jsonl"),
        ("summary.json", "{", "damaged"),
        ("summary.json", "{}", "damaged"),
        ("summary.json", "[1]", "damaged"),
    ],
)
def test_a_damaged_run_is_left_out_by_name(name, content, cause):
    write_seeds("o2o", [70, 80])
    path = Path("runs/o2o-1", name)
    path.unlink() if content is None else path.write_text(content)
    (warning,) = read().warnings
    assert warning.startswith("Left out runs/o2o-1") and cause in warning
    assert read().rows[0].final.value == 70
    assert cause in refusal("report", "runs/o2o-1")


def test_a_score_that_is_not_finite_is_not_averaged():
    write_run("runs/a")
    write_run("runs/b", seed=1, final_score=float("nan"))
    assert seeds_by("method") == {"o2o": 1} and "final_score is nan" in read().warnings[0]


def test_folders_without_runs_are_refused():
    Path("empty").mkdir()
    Path("file").touch()
    assert "missing does not exist" in refusal("report", "missing")
    assert "file is not a folder" in refusal("report", "file")
    assert "no run" in refusal("report", "empty")
    assert not list(Path("empty").iterdir())


@pytest.mark.parametrize("status", ["unfinished", "diverged", "damaged"])
@pytest.mark.parametrize("loser", ["o2o", "calql"])
def test_every_table_marks_the_runs_that_it_drops(status, loser):
    for task in ("pointmaze-umaze", "pointmaze-large"):
        for algo in ("o2o", "calql"):
            write_seeds(f"{task}-{algo}", [70, 80, 95, 0, 0], {"algo.name": algo, "task.name": task})
    for run in (Path(f"runs/pointmaze-umaze-{loser}-{seed}") for seed in (3, 4)):
        (run / ("metrics.jsonl" if status == "damaged" else "summary.json")).unlink()
        if status == "diverged":
            RunFolder(run).note_divergence("critic/q is not finite")
    tables = read().tables
    assert len(tables) == 8
    for table in tables.values():
        cells = [cell for section in table.sections for line in section.lines for cell in line]
        assert sum(f"3 +2 {status}" in cell for cell in cells) == 1, table.name
        assert any(note.startswith(f"{status.title()} runs count in no number") for note in table.notes)


def test_a_method_whose_runs_all_diverged_keeps_its_rows():
    write_seeds("calql", [10, 50], CALQL)
    write_seeds("o2o", [0, 0], finished=False)
    for run in Path("runs").glob("o2o-*"):
        RunFolder(run).note_divergence("critic/q is not finite")
    for table in ("results", "paired", "gains"):
        assert lines(table)[0][:3] == ["o2o", "0 +2 diverged", "–"]


@pytest.mark.parametrize("name", ["run-v1", "run-v2", "run-v3", "today"])
def test_metrics_that_lack_any_line_are_damaged(name, finished_run):
    source = finished_run if name == "today" else ROOT / "tests/stored" / name
    metrics = Path(shutil.copytree(source, "runs"), "metrics.jsonl")
    whole = metrics.read_text().splitlines(keepends=True)
    for index in range(len(whole)):
        for kept in (whole[:index], whole[:index] + whole[index + 1 :]):
            metrics.write_text("".join(kept))
            assert "damaged" in refusal("report", "runs")


@pytest.mark.parametrize("summary", [{"final_score": 81}, {"offline_score": 0}, {"regret": 0.2}], ids=str)
def test_a_summary_that_the_metrics_do_not_bear_out_is_damaged(summary):
    write_run("runs/a", old=True, **summary)
    assert "and metrics.jsonl gives" in refusal("report", "runs")


def test_what_bears_on_the_numbers_goes_with_every_table():
    for seed, version in enumerate(["3.3.0", "3.4.0", "3.4.0"]):
        write_run(f"runs/{seed}", seed=seed, versions={"mujoco": version})
    Path("runs/2/config.yaml").write_text("a: [")
    for table in read().tables.values():
        assert "Left out runs/2" in table.notes[-2] and "mix mujoco" in table.notes[-1]
    assert str(read()).count("mix mujoco") == 1
