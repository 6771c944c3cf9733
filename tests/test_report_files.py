"""What a report writes: tables in each format, figures and the page."""

import csv
import io
import itertools
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

import o2o
from o2o.cli.main import main
from o2o.report import formats
from o2o.report.output import MANIFEST, replace_report
from tests.report_runs import write_map, write_run
from tests.support import ALGORITHMS, read_metrics, refusal

NASTY = "=1+1 <script>alert(1)</script> a|b *c* $x^2$ 5% & \\input{y} _z_\x1b[2J\nend"


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = [], [], ""
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("href", "src", "srcset")]

    def handle_data(self, data):
        self.text += data


def write_sweep(betas=(0, 100, float("inf"))):
    arms = [({"algo.beta": beta}, 10 * index) for index, beta in enumerate(betas)]
    for index, (changes, gain) in enumerate([*arms, ({"algo.name": "calql"}, 5)]):
        for seed in range(3):
            write_run(f"runs/{index}-{seed}", (20, 30, 40 + gain + 10 * seed), changes, seed=seed)


def test_the_command_prints_the_table_and_writes_a_page_that_stands_alone(capsys):
    write_sweep()
    main(["report", "runs"])
    printed = capsys.readouterr().out
    assert "60.0 ± 24.8" in printed and "runs/report/index.html" in printed
    tables = {f"{name}.{kind}" for name in ("results", "paired", "gains") for kind in ("csv", "md", "tex")}
    figures = {
        f"{name}.{kind}" for name in ("curves", "trust", "sensitivity-beta") for kind in ("png", "pdf")
    }
    assert set(contents("runs/report")) == {"index.html", "runs.csv", MANIFEST, *tables, *figures}

    row = records(Path("runs/report/results.csv").read_text())[0]
    assert (row["method"], row["final"], row["offline_low"]) == ("o2o", "60", "")
    assert [float(row["final_low"]), float(row["final_high"])] == pytest.approx([35.15862, 84.84138])
    assert len(records(Path("runs/report/runs.csv").read_text())) == 12
    page = Page("runs/report/index.html")
    assert "60.0 ± 24.8" in page.text and page.tags.count("img") == 3
    assert all(address.startswith(("#", "data:image/png")) for address in page.addresses)


def test_a_real_run_is_reported_as_it_was_scored_and_always_alike(finished_run):
    summary = json.loads((finished_run / "summary.json").read_text())
    report = o2o.write_report([finished_run], "first")
    (row,) = report.rows
    assert [row.offline.value, row.final.value, row.regret.value] == [
        summary[key] for key in ("offline_score", "final_score", "regret")
    ]
    assert row.length.value == read_metrics(finished_run)[-1]["eval/length"]
    assert "maps-pointmaze-umaze-o2o.png" in contents("first") and not report.warnings
    assert report.plots["trust"].render() == {k: contents("first")[f"trust.{k}"] for k in ("png", "pdf")}


def test_a_run_that_has_only_just_started_is_reported():
    write_run("runs/a", scores=(), finished=False)
    o2o.write_report("runs", "out")
    assert "0 +1 unfinished" in Page("out/index.html").text


def test_a_curve_starts_at_the_hand_over_with_a_band_that_keeps_to_what_is_possible():
    for seed, final in enumerate([70, 80, 90]):
        write_run(f"runs/{seed}", (20, 49 + seed, final), seed=seed)
    write_run("runs/3", (0, 0, 0), seed=3, finished=False)
    axes = o2o.read_report("runs").figure("curves").axes[1]
    unfinished, mean = axes.lines
    assert mean.get_xydata() == pytest.approx(np.array([[0, 20], [100, 50], [200, 80]]))
    assert unfinished.get_linestyle() == ":"
    band = axes.collections[0].get_paths()[0].vertices
    assert sorted(set(band[band[:, 0] == 200, 1])) == pytest.approx([80 - 24.84138, 100])


def test_sensitivity_orders_the_values_by_size_and_shows_the_baseline():
    write_sweep((float("inf"), 200, 0, 50))
    axes = o2o.read_report("runs").figure("sensitivity-beta").axes[0]
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "50", "200", "inf"]
    joined, baseline = axes.lines[-2:]
    assert list(joined.get_ydata()) == [70, 80, 60, 50] and list(baseline.get_ydata()) == [55, 55]


@pytest.mark.parametrize("score", [0, 100])
def test_sensitivity_keeps_its_axes_to_what_is_possible_where_all_scores_tie(score):
    for beta in (0, 50):
        write_run(f"runs/{beta}", (score,) * 3, {"algo.beta": beta})
    success, regret, _ = o2o.read_report("runs").figure("sensitivity-beta").axes
    assert success.get_ylim() == (-4, 104) and -0.05 < regret.get_ylim()[0] < 0 < regret.get_ylim()[1] <= 1.04


def test_sensitivity_holds_the_budget_equal_and_follows_a_sweep_from_one_pretraining():
    write_run("pre")
    for steps, weight in itertools.product((200, 400), (1, 5)):
        changes = {"init_from": "pre", "online.steps": steps, "algo.penalty.weight": weight}
        write_run(f"runs/{steps}-{weight}", changes=changes)
    legend = o2o.read_report("runs").figure("sensitivity-penalty-weight").legends[0]
    assert [text.get_text() for text in legend.texts] == ["o2o online.steps=200", "o2o online.steps=400"]


def test_an_algorithm_has_one_colour_in_every_report_and_no_variant_has_it():
    def colours(*folders, figure="curves"):
        (legend,) = o2o.read_report(folders).figure(figure).legends
        pairs = zip(legend.texts, legend.legend_handles, strict=True)
        return {text.get_text(): line.get_color() for text, line in pairs}

    for name in ALGORITHMS:
        write_run(f"runs/{name}", changes={"algo.name": name})
    write_run("ablations/o2o", changes={"algo.beta": 0})
    write_run("ablations/cql", changes={"algo.name": "cql", "algo.penalty.weight": 1})
    together = colours("runs", "ablations")
    assert len(set(together.values())) == len(ALGORITHMS) + 2
    assert colours("runs/calql", "runs/iql") == {name: together[name] for name in ("calql", "iql")}
    assert not set(colours("ablations").values()) & {together[name] for name in ALGORITHMS}
    swept = colours("runs/cql", "ablations/cql", figure="sensitivity-penalty-weight")
    assert swept == {"cql": together["cql"]}


def test_each_method_of_a_crowded_task_gets_a_panel():
    write_sweep((0, 10, 100, 200))
    write_run("runs/other", changes={"task.name": "pointmaze-large", "algo.name": "calql"})
    figure = o2o.read_report("runs").figure("curves-by-method")
    assert [axes.get_title().splitlines()[-1] for axes in figure.axes] == [
        *("o2o", "o2o beta=0", "o2o beta=10", "o2o beta=200", "calql")
    ]


def test_maps_come_from_the_lowest_seed_that_has_them_and_share_a_scale():
    runs = [write_run(f"runs/{seed}", seed=seed) for seed in range(3)]
    write_map(runs[2], 0, 99)
    write_map(runs[1], 0, 1)
    write_map(runs[1], 100, 3)
    write_map(runs[1], 200, 5).write_bytes(b"PK cut short")
    report = o2o.read_report("runs")
    figure = report.figure("maps-pointmaze-umaze-o2o")
    assert "seed 1" in figure.get_suptitle() and "online-0000000200.npz" in report.warnings[0]
    first, second = (axes.images[1] for axes in figure.axes[2:4])  # the row of errors
    assert first.get_clim() == second.get_clim() == (-6, 6)
    assert (first.get_array()[2, 2], second.get_array()[2, 4]) == (1, 6)
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[2.5, 1.5]]
    with pytest.raises(o2o.O2OError, match="curves"):
        report.figure("curve")


def test_a_map_of_another_agent_is_drawn_with_the_grids_that_it_has():
    run = write_run("runs/a", changes={"algo.name": "cql"})
    write_map(run, 0, 1, ["bonus", "sigma"])
    write_map(run, 100, 3, ["bonus"])
    report = o2o.read_report("runs")
    figure = report.figure("maps-pointmaze-umaze-cql")
    assert [axes.get_ylabel() for axes in figure.axes[4:]] == ["σ of the check", "bonus"]
    assert figure.axes[2].images[1].get_clim() == (1, 6)
    assert "β" not in figure.get_suptitle() and not report.warnings


def test_users_text_stays_text():
    write_run("runs/a", changes={"algo.name": NASTY, "task.name": NASTY})
    report = o2o.write_report("runs", "out")
    assert "\x1b" not in str(report)

    page = Page("out/index.html")
    assert "script" not in page.tags and "<script>alert(1)</script>" in page.text

    for name in ("results.csv", "runs.csv"):
        (row,) = records(Path("out", name).read_text())
        assert row["method"] == row["task"] == "'" + formats.printable(NASTY)

    latex = Path("out/results.tex").read_text()
    assert latex.isascii()
    assert (
        r"\textless{}/script\textgreater{} a\textbar{}b {*}c{*} \$x\textasciicircum{}2\$ 5\% \& "
        r"\textbackslash{}input\{y\} \_z\_\textbackslash{}x1b{[}2J\textbackslash{}nend & 1 &"
    ) in latex
    assert (
        r"| =1+1 \<script\>alert(1)\</script\> a\|b \*c\* \$x^2\$ 5% \& \\input{y} \_z\_\\x1b\[2J\\nend | 1 |"
    ) in Path("out/results.md").read_text(encoding="utf-8")


def test_every_sign_of_the_tables_has_its_latex():
    write_sweep()
    write_run("runs/weak", changes={"task.change.actuators": 0.5, "algo.name": "calql"})
    write_run("runs/sac", changes={"algo.name": "sac"})
    write_run("runs/long", changes={"online.steps": 400})
    tables = o2o.read_report("runs").tables
    assert len(tables) == 7 and all(formats.as_latex(table).isascii() for table in tables.values())
    assert r"$-$5.0$^\dagger$" in formats.as_latex(tables["paired"])


def test_a_new_report_replaces_the_old_one_and_nothing_else():
    out = Path("out")
    replace_report(out, {"kept.md": b"old", "stale.md": b"old", "edited.md": b"old"})
    (out / "edited.md").write_bytes(b"mine")
    (out / "notes.md").write_bytes(b"mine")
    replace_report(out, {"kept.md": b"new"})
    files = contents(out)
    del files[MANIFEST]
    assert files == {"kept.md": b"new", "edited.md": b"mine", "notes.md": b"mine"}


@pytest.mark.parametrize("was_a_report", [False, True])
def test_a_file_of_the_users_is_never_overwritten(was_a_report, capsys):
    write_run("runs/a")
    replace_report(Path("out"), {"results.tex": b"old"} if was_a_report else {})
    Path("out/results.tex").write_text("mine")
    before = contents("out")
    assert "out/results.tex was not written by o2o report" in refusal("report", "runs", "--out", "out")
    assert contents("out") == before and "80.0" in capsys.readouterr().out
    assert "is a file" in refusal("report", "runs", "--out", "out/results.tex")
