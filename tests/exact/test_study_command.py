import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from o2o.cli.main import main
from o2o.cli.study import study
from o2o.runs.folder import RunFolder
from o2o.settings.files import CONFIG_DIR
from o2o.studies.results import estimate
from tests.support import refusal

SMALL = ("study.trials=3", "study.episodes=6", "study.horizon=2")
SETTINGS = {
    "separable": ("study.rhos=[0,1]", "study.betas=[0]"),
    "misspecified": ("study.taus=[0.1]", "study.offline_episodes=5"),
    "hardness": (),
    "golf": ("study.observations=2", "study.offline_episodes=5"),
    "forest": ("study.offline_episodes=5",),
    "tetris": ("study.offline_episodes=5", "study.dimension=200", "study.pooled_dimensions=[300,200]"),
}


def tiny(name):
    return (f"study={name}", *SMALL, *SETTINGS[name])


def rows(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first_golf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study") / "golf"
    study(*tiny("golf"), f"run_dir={folder}")
    return folder


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing is the slow part."""
    monkeypatch.setattr("o2o.studies.figures.save_figure", lambda *_: None)


@pytest.fixture
def finished(first_golf):
    """A moved copy, which a test may change."""
    return shutil.copytree(first_golf, Path("finished"))


@pytest.mark.parametrize("name", sorted(path.stem for path in (CONFIG_DIR / "study").glob("*.yaml")))
def test_a_study_writes_figures_their_numbers_and_a_summary(name, capsys):
    main(["study", *tiny(name)])
    (folder,) = Path("runs").iterdir()
    printed = capsys.readouterr()
    summary = json.loads((folder / "summary.json").read_text(), parse_constant=pytest.fail)
    assert (summary["format_version"], summary["study"], summary["trials"]) == (1, name, 3)
    assert yaml.safe_load((folder / "config.yaml").read_text())["study"]["episodes"] == 6
    figures = {f"{figure}.{kind}" for figure in summary["figures"] for kind in ("png", "pdf", "csv")}
    written = {path.name for path in folder.iterdir()} - {".lock"}
    assert figures and written == figures | {"config.yaml", "summary.json", "trials.csv"}
    trials, headline = rows(folder / "trials.csv"), summary["headline"][0]
    for learner, numbers in summary["learners"].items():
        values = [float(r["value"]) for r in trials if (r["learner"], r["quantity"]) == (learner, headline)]
        assert len(values) == 3 and np.mean(values) == pytest.approx(numbers[headline]["mean"])
        assert learner in printed.out
        assert (
            any(key.endswith("_failed_share") for key in numbers) or "pooled" in learner
        )  # it has no bounds


@pytest.mark.parametrize(("key", "value"), [("study.dimension", 8), ("study.pooled_dimensions", [8])])
def test_tetris_features_that_miss_a_placement_are_refused(key, value):
    message = refusal("study", *tiny("tetris"), f"{key}={value}")
    assert "placements have no features" in message and f"Raise {key} " in message


def test_a_curve_ends_at_the_summarys_number(finished):
    curve = [row for row in rows(finished / "golf.csv") if row["series"] == "GOLF"]
    assert [row["x"] for row in curve[:6]] == list("123456") and curve[5]["panel"].startswith("Tabular")
    regret = json.loads((finished / "summary.json").read_text())["learners"]["tabular, GOLF"]["regret"]
    assert {key: float(curve[5][key]) for key in regret} == pytest.approx(regret)


def test_the_interval_is_students():
    margin = 4.302653 / 3**0.5
    assert tuple(estimate(np.array([1.0, 2, 3]))) == pytest.approx((2, 2 - margin, 2 + margin, 1))
    assert estimate(np.array([1.0, 100]), geometric=True).mean == pytest.approx(10)


def test_a_sweep_gives_each_job_a_folder_and_a_seed_fixes_the_numbers(finished, no_figures):
    main(["study", "-m", *tiny("golf"), "seed=0,1", "run_dir=sweep"])
    (same,), (other,) = (Path("sweep").glob(f"*seed-{seed}*/trials.csv") for seed in (0, 1))
    assert rows(same) == rows(finished / "trials.csv") != rows(other)


def test_a_sweep_over_studies_takes_their_shared_settings(no_figures):
    main(["study", "-m", "study=hardness,forest", *SMALL])
    summaries = [json.loads(path.read_text()) for path in Path("sweeps").glob("study*/summary.json")]
    assert sorted((each["study"], each["trials"]) for each in summaries) == [("forest", 3), ("hardness", 3)]


def test_a_finished_study_is_printed_again_and_left_as_it_is(finished, capsys):
    stored = yaml.safe_load((finished / "config.yaml").read_text())
    del stored["study"]["slip"]  # as if that were newer than the folder
    (finished / "config.yaml").write_text(yaml.safe_dump(stored))
    before = contents(finished)
    main(["study", *tiny("golf"), f"run_dir={finished}"])
    printed = capsys.readouterr().out
    assert "already finished" in printed and "tabular, GOLF" in printed
    assert "seed=0, not 1" in refusal("study", *tiny("golf"), "seed=1", f"run_dir={finished}")
    assert "another study" in refusal("study", *tiny("forest"), f"run_dir={finished}")
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "damaged"), ('{"format_version": 1}', "damaged"), ('{"format_version": 2}', "Upgrade")],
)
def test_an_unreadable_summary_is_named_and_kept(finished, text, cause):
    (finished / "summary.json").write_text(text)
    assert cause in refusal("study", *tiny("golf"), f"run_dir={finished}")
    assert (finished / "summary.json").read_text() == text


@pytest.mark.parametrize(
    ("file", "text"),
    [("golf.png", "mine"), ("summary.json", "{}"), ("config.yaml", "algo: {}"), ("config.yaml", "[")],
)
def test_a_folder_of_other_work_is_not_touched(file, text):
    Path("work").mkdir()
    Path("work", file).write_text(text)
    assert "Choose another run_dir" in refusal("study", *tiny("golf"), "run_dir=work")
    assert contents("work") == {Path("work", file): text.encode()}


def test_a_folder_in_use_is_refused():
    with RunFolder(Path("busy")).locked():
        assert "Another process" in refusal("study", *tiny("golf"), "run_dir=busy")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "Name a study"),
        ("study.trials=3", "Name a study"),
        ("study=forrest", "Did you mean forest?"),
        ("study=forest study.trails=3", "Did you mean study.trials?"),
        ("-m study=golf,forest study.slip=0.1", "no setting study.slip with study=forest"),
        ("study=forest study.trials=1", "study.trials must be at least 2"),
        ("study=forest study.radius=wide", "study.radius must be a number"),
        ("study=forest study.episodes=1000000000000", "For its trials × episodes"),
        ("study=separable study.states=1000000", "For its horizon × states"),
        ("study=separable study.beta=-1", "study.beta must be at least 0"),
        ("study=separable study.rhos=0.5", "must be a list"),
        ("study=separable study.rhos=[2]", "at most 1"),
        ("study=misspecified study.offline_actions=9", "at most 8"),
        ("study=hardness study.gamma=10", "a chance would be negative"),
        ("study=hardness study.dimension=40", "at most 12"),
        ("study=golf study.observations=20", "too large to enumerate"),
        ("study=tetris study.ridge=0", "study.ridge must be at least"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, cause):
    assert cause in refusal("study", *arguments.split())
    assert not list(Path().iterdir())
