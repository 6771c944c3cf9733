"""The stored runs are whole, and the docs print what they hold."""

import re

import pytest

import o2o
from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from scripts import beyond_mazes, d4rl_curves, d4rl_summary, demonstrations, stride_study
from scripts.trust import plan, tables
from tests.support import ROOT, learning_differences

STUDY, ANTMAZE, STRIDE = (ROOT / "results" / f"{name}.zip" for name in ("trust-study", "antmaze", "stride"))
RESULTS, README = ROOT / "docs" / "results.md", ROOT / "README.md"


def row(*cells):
    return f"|{'|'.join(cells)}|"


def unpadded(table):
    return re.sub(r" *\| *", "|", "\n".join(table))


def test_the_docs_have_the_studys_tables():
    summaries = tables.read(STUDY, plan.jobs(is_tuning=False))
    for table in (tables.regret, tables.final, tables.verdicts):
        assert unpadded(table(summaries)) in RESULTS.read_text()


def test_each_method_has_the_candidate_with_the_least_regret_in_tuning():
    summaries = tables.read(STUDY, plan.jobs(is_tuning=True))
    assert unpadded(tables.tuning(summaries)) in RESULTS.read_text()
    for name, arm in plan.ARMS.items():
        for replay, chosen in arm.chosen.items():
            regrets = {
                candidate: sum(
                    tables.values(summaries, "regret", arm=name, replay=replay, candidate=candidate)
                )
                for candidate in arm.candidates[replay]
            }
            assert regrets[chosen] == pytest.approx(min(regrets.values()))


def test_the_scripts_still_ask_for_what_their_stored_runs_had():
    """A change of default would otherwise outdate the tables in silence."""
    root = readable(STUDY)
    tuned = [job for job in plan.jobs(is_tuning=True, seeds=[100]) if job.task == "plain"]
    for job in plan.jobs(is_tuning=False, seeds=[0]) + tuned:
        assert not learning_differences(RunFolder(root / job.path.as_posix()).settings(), *job.overrides())
    unstrided = readable(STRIDE / "algo.penalty.stride-1+seed-0+task-pointmaze-medium")
    assert not learning_differences(RunFolder(unstrided).settings(), *stride_study.TASK)


def test_the_gaits_page_has_every_row_of_its_runs():
    page = (ROOT / "docs" / "gait.md").read_text()
    sections = o2o.read_report(ANTMAZE).tables["results"].sections
    assert sorted(len(section.lines) for section in sections) == [1] * 6 + [7] * 2
    for section in sections:
        if section.heading.endswith("single goal"):
            table = page.split(f"**{section.heading}**\n\n")[1].split("\n\n")[0]
            assert table.splitlines()[2:] == [row(line[0], *line[2:5]) for line in section.lines]
        else:
            assert row(section.heading, *section.lines[0][2:5]) in page


def test_the_results_page_has_the_runs_from_scratch():
    (section,) = o2o.read_report(ROOT / "results" / "from-scratch.zip").tables["results"].sections
    assert all(row(line[0], *line[3:5]) in RESULTS.read_text() for line in section.lines)


def test_the_performance_page_has_the_stride_studys_verdict():
    assert "\n".join(stride_study.verdicts(STRIDE)) in (ROOT / "docs" / "performance.md").read_text()


def test_the_results_page_has_rebracs_seeds_on_the_stand_in():
    table = "\n".join(d4rl_curves.table(ROOT / "results" / "d4rl-stand-ins.zip"))
    quoted = re.search(r"reach (\d+), (\d+) and (\d+) after ([\d,]+) updates", RESULTS.read_text())
    assert "| rebrac | umaze | offline {3} | {0}, {1}, {2} |".format(*quoted.groups()) in table


def test_the_results_page_has_the_main_run_on_the_stand_in():
    summary = RunFolder(readable(ROOT / "results" / "d4rl-stand-ins.zip" / "o2o-0")).summary()
    quoted = re.search(r"one seed pretrains to (\d+) .* it has only (\d+)", RESULTS.read_text())
    assert list(map(int, quoted.groups())) == pytest.approx(
        [summary["offline_score"], summary["final_score"]]
    )


def test_the_demonstrations_page_has_its_runs_which_had_todays_defaults():
    page, results = (ROOT / "docs" / "demonstrations.md").read_text(), ROOT / "results"
    demonstrated, mediocre = results / "demonstrations.zip", results / "mediocre-data.zip"
    for lines in (demonstrations.table(demonstrated), demonstrations.rounds_table(demonstrated)):
        assert "\n".join(lines) in page
    assert "\n".join(beyond_mazes.table(mediocre)) in page
    for algo in ("o2o", "bc"):
        stored = RunFolder(readable(demonstrated / f"push-{algo}-seed0")).settings()
        asked = ("task=custom", "task.dataset=unread.npz", f"algo={algo}")
        assert learning_differences(stored, *asked) == ["eval.every", "eval.episodes"]


def test_the_docs_have_the_antmaze_tables():
    runs = d4rl_summary.read(ROOT / "results" / "d4rl-generated.zip")
    assert "\n".join(d4rl_summary.headline(runs)) in README.read_text()
    for table in (d4rl_summary.each_seed, d4rl_summary.trust):
        assert "\n".join(table(runs)) in RESULTS.read_text()


def test_the_results_page_has_the_small_presets_runs_on_stand_ins():
    runs = d4rl_summary.read(ROOT / "results" / "d4rl-stand-ins-cpu.zip")
    for maze in d4rl_summary.MAZES:
        run = runs[maze, "o2o"][0]
        scores = f"{run['offline_score']:.0f} → {run['final_score']:.0f} on {maze.removesuffix('-play')}"
        assert scores in RESULTS.read_text()


def test_trust_is_compared_on_the_seeds_that_both_methods_have():
    regrets = {"o2o": [0.1, 0.3, 0.9], "calql": [0.3, 0.5], d4rl_summary.UNTRUSTING: [0.1, 0.3]}
    runs = {
        ("medium-play", method): {seed: {"regret": regret} for seed, regret in enumerate(each)}
        for method, each in regrets.items()
    }
    against_calql, against_untrusting = d4rl_summary.trust(runs)[2:]
    assert against_calql.startswith("|Cal-QL|2|0.50|-0.200")
    assert against_untrusting.startswith("|β = 0|2|1.00|")
