"""The study's stored runs are whole, and the docs print what they hold."""

import zipfile
from dataclasses import asdict

import pytest

import o2o
from o2o.nested import flatten
from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from o2o.settings.departures import without_copies
from scripts import beyond_mazes
from scripts.stride_study import verdicts
from scripts.trust_study import ARMS, TASKS
from tests.support import ROOT, typed_settings

ARCHIVE, ANTMAZE = ROOT / "results" / "trust-study.zip", ROOT / "results" / "antmaze.zip"


@pytest.mark.parametrize("task", TASKS)
def test_every_run_of_the_study_is_stored(task):
    with zipfile.ZipFile(ARCHIVE) as archive:
        stored = set(archive.namelist())
    runs = [f"study/{task}/{arm}-seed{seed}" for arm in ARMS for seed in range(TASKS[task].seeds)]
    assert stored >= {f"{run}/summary.json" for run in runs}


def test_the_results_page_has_each_row_under_its_task():
    page = (ROOT / "docs" / "results.md").read_text()
    sections = o2o.read_report(ARCHIVE / "study").tables["results"].sections
    assert len(sections) == len(TASKS)
    for section in sections:
        table = page.split(f"**{section.heading}**\n\n")[1].split("\n\n")[0]
        assert table.splitlines()[2:] == [f"| {' | '.join(line)} |" for line in section.lines]


def test_the_results_page_has_every_antmaze_row():
    page = (ROOT / "docs" / "results.md").read_text()
    sections = o2o.read_report(ANTMAZE).tables["results"].sections
    assert sorted(len(section.lines) for section in sections) == [1] * 6 + [5] * 2
    for section in sections:
        if section.heading.endswith("single goal"):
            table = page.split(f"**{section.heading}**\n\n")[1].split("\n\n")[0]
            assert table.splitlines()[2:] == [f"| {' | '.join(line)} |" for line in section.lines]
        else:
            assert f"| {' | '.join([section.heading, *section.lines[0][1:]])} |" in page


def test_the_results_page_has_the_runs_beyond_the_mazes_and_of_the_newer_baselines():
    page = (ROOT / "docs" / "results.md").read_text()
    assert "\n".join(beyond_mazes.table(ROOT / "results" / "beyond-mazes.zip")) in page
    (section,) = o2o.read_report(ROOT / "results" / "newer-baselines.zip").tables["results"].sections
    assert all(f"| {' | '.join(line)} |" in page for line in section.lines)


def test_the_performance_page_has_the_stride_studys_verdict():
    assert (
        "\n".join(verdicts(ROOT / "results" / "stride.zip")) in (ROOT / "docs" / "performance.md").read_text()
    )


@pytest.mark.parametrize("algo", ["o2o", "iql", "disc_golf"])
def test_the_flat_preset_is_what_earlier_ant_runs_had(algo):
    stored = flatten(RunFolder(readable(ARCHIVE / "study" / "ant" / f"{algo}-seed0")).settings())
    today = flatten(
        without_copies(asdict(typed_settings("task=antmaze-umaze", "preset=cpu_flat", f"algo={algo}")))
    )
    keys = [key for key in today if key.startswith(("algo.", "online.", "replay.", "preset.", "eval."))]
    assert {key: stored[key] for key in keys} == {key: today[key] for key in keys}
