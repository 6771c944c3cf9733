"""The study's stored runs are whole, and the docs print what they hold."""

import pytest

import o2o
from scripts.trust_study import ARMS, TASKS
from tests.support import ROOT

STUDY = ROOT / "docs" / "study"


@pytest.mark.parametrize("task", TASKS)
def test_every_run_of_the_study_is_stored(task):
    stored = {path.parent.name for path in (STUDY / task).glob("*/summary.json")}
    assert stored >= {f"{arm}-seed{seed}" for arm in ARMS for seed in range(TASKS[task].seeds)}


def test_the_results_page_has_each_row_under_its_task():
    page = (ROOT / "docs" / "results.md").read_text()
    sections = o2o.read_report(STUDY).tables["results"].sections
    assert len(sections) == len(TASKS)
    for section in sections:
        table = page.split(f"**{section.heading}**\n\n")[1].split("\n\n")[0]
        assert table.splitlines()[2:] == [f"| {' | '.join(line)} |" for line in section.lines]
