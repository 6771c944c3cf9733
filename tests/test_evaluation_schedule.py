"""Denser evaluation early in fine-tuning, and the choice of a kept checkpoint."""

import json
import shutil
from pathlib import Path

import pytest

import o2o
from o2o.runs.metrics import first_and_last_evaluation, mean_over_steps, regret
from tests.support import TINY, final_state, read_metrics, refusal, same


def evaluations(successes):
    return [{"phase": "online", "step": k, "eval/return": v, "eval/success": v} for k, v in successes.items()]


def test_early_evaluations_change_no_training_and_regret_weighs_them_by_their_steps(finished_run):
    summary = o2o.train(*TINY, "eval.early_every=5", "eval.early_steps=12", "run_dir=run")
    scored = [(line["phase"], line["step"]) for line in read_metrics("run") if "eval/return" in line]
    assert scored == [("offline", 20), *(("online", step) for step in (5, 10, 20, 40, 60))]
    assert same(final_state("run")["agent"], final_state(finished_run)["agent"])
    assert summary["evaluated_evenly"] and o2o.read_report("run").rows[0].regret.value == summary["regret"]


@pytest.mark.parametrize(
    ("successes", "expected"),
    [({0: 1, 5: 0, 10: 0, 20: 1, 40: 1}, 10 / 40), ({20: 0, 40: 0, 41: 1}, 40 / 41)],
    ids=["a dip", "a short last stretch"],
)
def test_an_evaluation_stands_for_the_steps_since_the_one_before(successes, expected):
    assert regret(evaluations(successes), "success") == pytest.approx(expected)


def test_a_line_without_the_metric_still_ends_a_stretch():
    lines = [{"step": 100}, {"step": 110, "trust": 1.0}, {"step": 140, "trust": 0.0}]
    assert mean_over_steps(lines, "trust") == 0.25


def test_a_stored_summary_may_count_a_short_last_stretch_in_full():
    metrics = evaluations({0: 0, 20: 0, 21: 1})
    summary = {"pretraining": None, "score_is": "success", "offline_score": 0, "final_score": 100}
    assert first_and_last_evaluation(metrics, summary | {"regret": 0.5, "format_version": 5}, 21)
    with pytest.raises(ValueError, match="regret"):
        first_and_last_evaluation(metrics, summary | {"regret": 0.5, "format_version": 6}, 21)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("eval.early_steps=10", "no effect without"),
        ("eval.early_every=20", "must be below eval.every=20"),
        ("eval.early_every=5 eval.early_steps=4", "at least eval.early_every"),
    ],
)
def test_a_schedule_that_adds_nothing_is_refused(words, cause):
    assert cause in refusal("train", *TINY, *words.split())


def test_any_kept_checkpoint_is_evaluated_and_exported(finished_run):
    shutil.copytree(finished_run, "run")
    for name, place in {"online-50": ("online", 50), "offline-20": ("offline", 20)}.items():
        result = o2o.evaluate("run", f"checkpoint={name}", "eval.episodes=1")
        assert (result["phase"], result["step"]) == place
    o2o.export("run", "online-50")
    assert json.loads(Path("run/policy-online-50.json").read_text())["step"] == 50
    for command in ("eval", "export"):
        assert "latest, pretrained, online-50, online-60" in refusal(command, "run", "checkpoint=online-40")
