"""The study's rules on hand-worked numbers, and its command at a tiny size."""

import shutil
import sys
from pathlib import Path

import pytest

from scripts import trust_study
from scripts.trust import plan, tables
from tests.support import TINY


@pytest.mark.parametrize(
    ("mean", "verdict"), [(-0.04, "lower"), (-0.03, "unclear"), (0.02, "unclear"), (0.03, "higher")]
)
def test_a_win_needs_a_wider_interval_than_a_loss(mean, verdict):
    """Ten differences of ±0.03 have a standard error of 0.01, and t is 3.36 for a win and 2.26 for a loss."""
    assert tables.compared([0.5 + mean + 0.03 * (-1) ** seed for seed in range(10)], [0.5] * 10) == verdict


@pytest.mark.parametrize(
    ("calql", "untrusting", "pays"), [(0.21, 0.3, "yes"), (0.19, 0.3, "no"), (0.3, 0.1, "no")]
)
def test_trust_pays_at_half_of_cal_qls_regret_and_clearly_less_than_without_it(calql, untrusting, pays):
    means = {"o2o": 0.1, "calql": calql, "beta-0": untrusting}
    summaries = {
        job: {"regret": means[job.arm] + 0.01 * (job.arm == "o2o") * (-1) ** job.seed}
        for job in plan.jobs(is_tuning=False)
        if job.arm in means
    }
    assert [row.split()[-2] for row in tables.verdicts(summaries)[2:]] == [pays] * 6


def test_it_shares_its_pretraining_and_skips_the_results_that_it_has(monkeypatch, capsys):
    chosen = ("--tasks", "wall", "--arms", "o2o", "wsrl", "--seeds", "0", "--jobs", "1", "--results", "kept")
    monkeypatch.setattr(sys, "argv", ["trust_study.py", *TINY, "online.steps=16", *chosen])
    trust_study.main()
    assert len(list(Path("kept").rglob("summary.json"))) == 3
    assert len(list(Path("sweeps/trust-study/pretraining").glob("*/summary.json"))) == 1
    first = capsys.readouterr().out
    shutil.rmtree("sweeps")
    trust_study.main()
    again = capsys.readouterr().out
    assert not Path("sweeps/trust-study/study").exists()
    assert "| WSRL |" in Path("sweeps/trust-study/report-without-dataset/results.md").read_text()
    assert "| dropped | changed walls |" in again and first.endswith(again)

    monkeypatch.setattr(sys, "argv", ["trust_study.py", *chosen])
    with pytest.raises(SystemExit, match="kept holds runs with the overrides"):
        trust_study.main()
    monkeypatch.setattr(sys, "argv", ["trust_study.py", "--results", "mistyped.zip"])
    with pytest.raises(SystemExit, match=r"There is no mistyped\.zip"):
        trust_study.main()
