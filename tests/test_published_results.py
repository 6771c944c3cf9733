"""The stored runs are whole, and the docs print what they hold."""

import pytest

import o2o
from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from scripts import beyond_mazes, d4rl_curves, stride_study
from scripts.trust import plan, tables
from tests.support import ROOT, learning_differences

STUDY, ANTMAZE, STRIDE = (ROOT / "results" / f"{name}.zip" for name in ("trust-study", "antmaze", "stride"))
RESULTS, README = ROOT / "docs" / "results.md", ROOT / "README.md"


def test_the_docs_have_the_studys_tables():
    summaries = tables.read(STUDY, plan.jobs(is_tuning=False))
    for table in (tables.regret, tables.final, tables.verdicts):
        assert "\n".join(table(summaries)) in RESULTS.read_text()
    assert "\n".join(tables.regret(summaries)) in README.read_text()


def test_each_method_has_the_candidate_with_the_least_regret_in_tuning():
    summaries = tables.read(STUDY, plan.jobs(is_tuning=True))
    assert "\n".join(tables.tuning(summaries)) in RESULTS.read_text()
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
    for job in plan.jobs(is_tuning=False, seeds=[0]):
        assert not learning_differences(RunFolder(root / job.path.as_posix()).settings(), *job.overrides())
    unstrided = readable(STRIDE / "algo.penalty.stride-1+seed-0+task-pointmaze-medium")
    assert not learning_differences(RunFolder(unstrided).settings(), *stride_study.TASK)


def test_the_results_page_has_every_antmaze_row():
    page = RESULTS.read_text()
    sections = o2o.read_report(ANTMAZE).tables["results"].sections
    assert sorted(len(section.lines) for section in sections) == [1] * 6 + [7] * 2
    for section in sections:
        if section.heading.endswith("single goal"):
            table = page.split(f"**{section.heading}**\n\n")[1].split("\n\n")[0]
            assert table.splitlines()[2:] == [f"| {' | '.join(line)} |" for line in section.lines]
        else:
            assert f"| {' | '.join([section.heading, *section.lines[0][1:]])} |" in page


def test_the_results_page_has_the_runs_beyond_the_mazes_and_from_scratch():
    page = RESULTS.read_text()
    assert "\n".join(beyond_mazes.table(ROOT / "results" / "beyond-mazes.zip")) in page
    (section,) = o2o.read_report(ROOT / "results" / "from-scratch.zip").tables["results"].sections
    assert all(f"| {' | '.join(line)} |" in page for line in section.lines)


def test_the_performance_page_has_the_stride_studys_verdict():
    assert "\n".join(stride_study.verdicts(STRIDE)) in (ROOT / "docs" / "performance.md").read_text()


def test_the_results_page_has_the_runs_on_d4rls_tasks():
    runs = ROOT / "results" / "d4rl-stand-ins.zip"
    assert "\n".join(d4rl_curves.table(runs)) in RESULTS.read_text()
