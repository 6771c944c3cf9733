"""What a reviewer asks of a report: sound intervals, comparisons over tasks, and notes that are true."""

import csv
from pathlib import Path

import numpy as np
import pytest

import o2o
from o2o.cli.main import main
from o2o.d4rl.catalogue import TASKS
from o2o.report import formats
from tests.report_runs import write_run
from tests.support import refusal

CALQL, LARGE = {"algo.name": "calql"}, {"task.name": "pointmaze-large"}
D4RL = {"task.name": "antmaze-umaze-v2", "preset.name": "paper"}


def write_seeds(name, finals, changes=None, **options):
    for seed, final in enumerate(finals):
        write_run(f"runs/{name}-{seed}", (20, final, final), changes, seed=seed, **options)


def lines(table):
    return [line for section in table.sections for line in section.lines]


def band(figure, panel, step):
    points = figure.axes[panel].collections[0].get_paths()[0].vertices
    return sorted(set(points[points[:, 0] == step, 1]))


def test_two_seeds_far_apart_keep_to_what_is_possible_in_every_form():
    write_seeds("o2o", [0, 62], max_episode_steps=300)
    write_seeds("calql", [90, 10], CALQL)
    report = o2o.write_report("runs", "out")
    cells = ["31.0 [0.0, 100.0]", "0.690 [0.000, 1.000]", "260.0†", "238.0 [1.0, 300.0]"]
    assert lines(report.tables["results"])[0][3:] == cells
    assert lines(report.tables["paired"])[0][3] == "-19.0 [-100.0, +100.0]"
    assert "31.0 {[}0.0, 100.0{]}" in Path("out/results.tex").read_text()
    assert cells[0] in Path("out/index.html").read_text() and "is cut there" in str(report)
    row = next(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    assert [row[f"{m}_{end}"] for m in ("final", "regret") for end in ("low", "high")] == [
        "0",
        "100",
        "0",
        "1",
    ]
    assert band(report.figure("curves"), 2, 200) == [1, 300]
    extra = o2o.read_report("runs", curves="eval/success").figure("curve-eval-success")
    assert band(extra, 1, 200) == [0, 1]


def test_a_return_has_no_limits():
    write_seeds("o2o", [0, 62], score_is="return")
    assert lines(o2o.read_report("runs").tables["results"])[0][3] == "31.0 ± 393.9"


@pytest.mark.parametrize(
    ("spread", "name", "reach"),
    [("ci", "95% interval", 24.841), ("std", "standard deviation", 10), ("sem", "standard error", 5.7735)],
)
def test_the_spread_is_that_of_every_table_and_band(spread, name, reach):
    write_seeds("a", [40, 50, 60])
    write_seeds("b", [40, 50, 60], LARGE)
    report = o2o.read_report("runs", spread=spread)
    for table in ("results", "gains", "iqm"):
        assert report.tables[table].rows[0].final.half_width == pytest.approx(reach, abs=1e-3)
    assert all(f"± {name}" in table.notes[0] for table in report.tables.values())
    assert all(f"± {name}" in plot.caption for plot in report.plots.values())
    assert band(report.figure("curves"), 0, 200) == pytest.approx([50 - reach, 50 + reach], abs=1e-3)


def test_the_command_takes_a_spread(monkeypatch, capsys):
    monkeypatch.setattr("o2o.report.report.Report.write", lambda _, out: out)
    write_seeds("a", [40, 50, 60])
    main(["report", "runs", "--spread", "std"])
    assert "50.0 ± 10.0" in capsys.readouterr().out
    assert "ci, std, sem" in refusal("report", "runs", "--spread", "sd")


def test_methods_are_compared_over_tasks():
    for name, finals, changes in (
        ("a", [10, 30], {}),
        ("b", [10, 20], CALQL),
        ("c", [90, 80], LARGE),
        ("d", [50, 60], CALQL | LARGE),
    ):
        write_seeds(name, finals, changes)
    report = o2o.read_report("runs")
    (row,) = report.tables["improvement"].rows
    # Of four pairs, 2.5 are won on the first task and all on the second.
    assert (row.method, row.baseline, row.offline.value) == ("o2o", "calql", 0.5)
    assert row.final.value == row.regret.value == pytest.approx(6.5 / 8)
    assert lines(report.tables["improvement"])[0][3] == "0.81 [0.00, 1.00]"
    ours = report.figure("profiles").axes[0].lines[0].get_xydata().tolist()
    assert ours == [[0, 1], [10, 0.75], [30, 0.5], [80, 0.25], [90, 0], [100, 0]]


def test_seeds_that_were_evaluated_at_other_steps_are_averaged_along_their_lines():
    write_run("runs/a", (0, 40, 40), evaluated_evenly=False)
    write_run("runs/b", (0, 80, 20, 20, 20), seed=1, evaluated_evenly=False)
    report = o2o.read_report("runs")
    mean = report.figure("curves").axes[1].lines[0].get_xydata()
    assert mean == pytest.approx(np.array([[0, 0], [50, 50], [100, 30], [150, 30], [200, 30]]))
    assert "different steps" in report.plots["curves"].caption


def test_regrets_over_other_evaluations_are_not_compared():
    write_run("runs/a", (0, 40, 40))
    write_run("runs/b", (0, 80, 20, 20, 20), CALQL)
    (row,) = o2o.read_report("runs").tables["paired"].rows
    assert row.regret is None and row.final.value == 20


@pytest.mark.parametrize("dataset", ["antmaze-umaze-v2", f"/data/{TASKS['antmaze-umaze-v2'].file_name}"])
def test_published_results_stand_beside_runs_on_d4rls_file_with_their_source(dataset):
    write_run("runs/a", changes=D4RL | {"task.dataset": dataset})
    report = o2o.read_report("runs")
    table = report.tables["published"]
    own, *others = lines(table)
    assert own == ["o2o", "1", "20.0", "80.0", "0.350", "run here"]
    assert ["Cal-QL", "4", "76.75", "99.75", "0.01", "not run here: CORL"] in others
    assert all(line[-1].startswith("not run here: ") for line in others)
    assert "corl-team/CORL" in str(report) and "2604.13966" in formats.as_latex(table)
    assert all("not run here" in formats.as_record(row)["source"] for row in table.rows[1:])
    assert [row.method for row in report.rows] == ["o2o"]


@pytest.mark.parametrize(
    "changes",
    [
        {"task.dataset": "stand-in.hdf5"},
        {"task.dataset": "generated"},
        {"task.change.actuators": 0.5},
        {"task.change.open": [[2, 1]]},
        {"task.max_episode_steps": 50},
        {"task.goal": [1, 3]},
        {"task.name": "antmaze-umaze"},
    ],
    ids=str,
)
def test_no_published_result_stands_beside_other_data_or_another_environment(changes):
    write_run("runs/a", changes=D4RL | changes)
    assert "published" not in o2o.read_report("runs").tables


def notes(table, **options):
    return " ".join(o2o.read_report("runs", **options).tables[table].notes)


def test_every_table_gives_the_defaults_in_which_its_own_methods_differ():
    paper = {"preset.name": "paper"}
    for task in ({}, LARGE):
        for algo in ("cql", "calql"):
            write_seeds(f"{algo}{len(task)}", [1, 2], paper | task | {"algo.name": algo})
    assert "agree in every learning setting" in notes("results")
    write_seeds("iql", [1, 2], paper | {"algo.name": "iql"})
    for table in ("results", "scores", "paired", "gains"):
        own, usual = (
            notes(table)
            .split("differ on pointmaze-umaze: iql has ")[1]
            .split(" Otherwise, where they apply: ")
        )
        assert "replay=append" in own and "replay=mix" in usual and "entropy" not in own
    assert "iql has" not in notes("iqm") + notes("improvement")


def test_notes_follow_renamed_and_excluded_methods():
    write_seeds("zero", [1, 2], {"algo.beta": 0, "online.steps": 400})
    write_seeds("o2o", [1, 2])
    write_seeds("calql", [1, 2], CALQL | {"algo.gamma": 0.9})
    write_seeds("iql", [1, 2], {"algo.name": "iql", "task.change.open": [[2, 1]]})
    write_run("runs/iql-again", changes={"algo.name": "iql", "task.change.open": [[2, 1]]})
    Path("runs/iql-1/metrics.jsonl").write_text("{\n{\n")
    assert all(word in notes("results") for word in ("iql-again", "iql-1", "changed walls"))
    methods = {"o2o beta=0 (online.steps=400)": "Ablated", "o2o": "Ours", "calql gamma=0.9": "Base"}
    report = o2o.read_report("runs", methods=methods)
    for table in report.tables.values():
        said = " ".join([table.title, *table.notes])
        assert not any(word in said for word in ("o2o", "calql", "iql", "changed walls")), said
        assert "Ablated has beta=0, online.steps=400." in said and "Base has gamma=0.9." in said
