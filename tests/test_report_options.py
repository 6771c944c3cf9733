"""What makes a report fit for a paper."""

import json
from pathlib import Path

import pytest

import o2o
from o2o.cli.main import main
from o2o.report import formats
from tests.report_runs import write_map, write_run
from tests.support import refusal


@pytest.fixture
def sweep():
    for name, changes, final in (
        ("o2o", {"algo.name": "o2o"}, 90),
        ("zero", {"algo.name": "o2o", "algo.beta": 0}, 70),
        ("calql", {"algo.name": "calql"}, 60),
        ("iql", {"algo.name": "iql"}, 50),
    ):
        for seed in range(2):
            write_run(f"runs/{name}{seed}", (20, 40, final + 2 * seed), changes, seed=seed)


def differences(**options):
    rows = o2o.read_report("runs", **options).tables["paired"].rows
    return {row.method: (row.baseline, row.final.value) for row in rows}


def test_the_baseline_may_be_an_algorithm_or_one_method(sweep):
    assert differences(baseline="iql") == {
        "o2o": ("iql", 40),
        "o2o beta=0": ("iql", 20),
        "calql": ("iql", 10),
    }
    assert differences(baseline="o2o beta=0")["o2o"] == ("o2o beta=0", 20)
    assert differences(baseline="o2o")["o2o beta=0"] == ("o2o", -20)


def test_methods_are_chosen_ordered_and_renamed(sweep, capsys):
    main(
        [
            "report",
            "runs",
            "--method",
            "calql:Cal-QL",
            "--method",
            "o2o beta=0:$Ours_",
            "--curve",
            "critic/std",
        ]
    )
    assert "Differences from Cal-QL" in capsys.readouterr().out
    latex = Path("runs/report/results.tex").read_text()
    assert "iql" not in latex and latex.index("Cal-QL &") < latex.index(r"\$Ours\_ &")
    assert Path("runs/report/curve-critic-std.pdf").exists()


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--baseline=cql", "o2o beta=0"), ("--method=ours", "o2o beta=0"), ("--curve=critic/sdt", "critic/std")],
)
def test_an_unknown_name_is_refused_with_the_known_ones(sweep, option, cause):
    assert cause in refusal("report", "runs", option)


def test_the_best_score_and_regret_are_bold_and_the_caption_is_short(sweep):
    table = o2o.read_report("runs").tables["results"]
    bold = [line for line in formats.as_markdown(table).splitlines() if line.startswith("|") and "**" in line]
    assert (
        len(bold) == 1 and bold[0].startswith("| o2o |") and "**91.0 " in bold[0] and "**0.345 ±" in bold[0]
    )
    (caption,) = (line for line in formats.as_latex(table).splitlines() if "caption" in line)
    assert len(caption) < 100 and "online.steps=200" in formats.as_latex(table)


def test_normalised_returns_have_a_regret_and_an_iqm():
    for name, scores in (("door", (0, 10, 30)), ("pen", (0, 50, 70))):
        task = {"task.name": "adroit", "task.dataset": f"D4RL/{name}/human-v2"}
        write_run(f"runs/{name}", scores, task, score_is="normalized_return", dataset={"fingerprint": name})
    report = o2o.read_report("runs")
    assert [(row.task, row.regret.value) for row in report.rows] == [
        ("door/human-v2", pytest.approx(0.8)),
        ("pen/human-v2", pytest.approx(0.4)),
    ]
    assert report.tables["iqm"].rows[0].final.value == 50


def test_the_datasets_level_is_drawn_and_a_flat_length_is_not():
    run = write_run("run", score_is="return", dataset={"fingerprint": "a", "level": {"eval/return": 33}})
    assert len(o2o.read_report(run).figure("curves").axes) == 3
    lines = [
        json.loads(line) | {"eval/length": 200} for line in (run / "metrics.jsonl").read_text().splitlines()
    ]
    (run / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    panels = o2o.read_report(run).figure("curves").axes
    assert [(axes.get_ylabel(), list(axes.lines[-1].get_ydata())) for axes in panels] == [
        ("return", [33, 33])
    ] * 2


def test_a_moved_wall_is_outlined():
    write_map(write_run("run", changes={"task.change.close": [[1, 2]], "task.change.open": [[2, 1]]}), 0, 1.0)
    report = o2o.read_report("run")
    panel = report.figure(next(name for name in report.plots if name.startswith("maps"))).axes[0]
    assert [(patch.get_xy(), patch.get_linestyle()) for patch in panel.patches] == [
        ((2, 1), "-"),
        ((1, 2), ":"),
    ]
