"""Adroit, Kitchen and locomotion, reference returns, and a shift in any environment."""

import gymnasium as gym
import numpy as np
import pytest

import o2o
from o2o.tasks.task import TaskEnv
from tests.datasets import episode, spec_of, write_minari
from tests.recordings import random_steps, save_pendulum
from tests.support import ALGORITHMS, MADE_UP, SHORT, read_metrics, refusal, settings_for

ONLINE = tuple(word for word in SHORT if not word.startswith("offline."))


def test_locomotion_is_scored_against_d4rls_returns_and_has_a_regret():
    data = random_steps(gym.make("Hopper-v5"))
    summary = o2o.train("task=locomotion", "task.env_id=Hopper-v5", *SHORT, "run_dir=run", data=data)
    assert summary["final_score"] == pytest.approx(100 * (summary["final_return"] + 20.272305) / 3254.572305)
    scores = [line["eval/normalized_return"] for line in read_metrics("run") if "eval/return" in line]
    assert summary["regret"] == pytest.approx(1 - np.mean(scores[1:]) / 100)
    assert summary["dataset"]["level"]["eval/return"] == pytest.approx(
        data["rewards"].sum() / data["terminals"].sum()
    )
    with pytest.raises(o2o.O2OError, match=r"task\.reference_returns"):
        o2o.inspect("task=locomotion", "task.env_id=Hopper-v5", "task.max_episode_steps=50", data=data)


def test_adroit_takes_the_datasets_references_unless_others_are_given():
    door = "AdroitHandDoor-v1"
    write_minari([episode(door, [0, 1])], spec_of(door), ref_min_score=-50, ref_max_score=150)
    for overrides, score in (((), 25), (("task.reference_returns=[-10,0]",), 100)):
        task = o2o.inspect("task=adroit", "task.dataset=dataset", MADE_UP, *overrides).dataset.task
        assert (task.score_is, task.normalized(0)) == ("normalized_return", score)


def test_kitchen_scores_a_subtask_as_a_quarter():
    data = random_steps(gym.make("FrankaKitchen-v1", max_episode_steps=5), 10)
    task = o2o.inspect("task=kitchen", "task.env_id=FrankaKitchen-v1", MADE_UP, data=data).dataset.task
    assert (task.score_is, task.normalized(1)) == ("normalized_return", 25)


@pytest.mark.parametrize("family", ["adroit", "kitchen", "locomotion", "ogbench"])
def test_no_family_inherits_a_value_of_the_mazes(family):
    for algo in ALGORITHMS:
        settings = settings_for(f"task={family}", "preset=paper", f"algo={algo}")
        assert settings["task"]["reward"]["shift"] == (-4 if family == "kitchen" else 0)
        assert settings["algo"]["penalty"]["target_gap"] is None
        assert settings["algo"].get("beta", "auto") == "auto"


def test_adroits_published_values_reach_the_algorithms_that_they_are_of():
    ours, iql, sac = (settings_for("task=adroit", "preset=paper", f"algo={a}") for a in ("o2o", "iql", "sac"))
    assert (ours["algo"]["critic"]["hidden"], ours["offline"]["steps"]) == ([512] * 3, 20_000)
    assert (iql["algo"]["critic"]["hidden"], iql["algo"]["inverse_temperature"]) == ([256] * 2, 0.5)
    assert sac["offline"]["steps"] == 0


def test_a_shift_reaches_the_environment_and_leaves_the_data_and_the_pretraining():
    task, shift = save_pendulum(), ("task.env_kwargs.g=0", "task.change.actuators=0.5")
    plain = o2o.train(*task, *SHORT, "online.steps=0", "run_dir=plain")
    shifted = o2o.train(*task, *ONLINE, *shift, "init_from=plain", "run_dir=shifted")
    assert shifted["dataset"] == plain["dataset"] and shifted["offline_score"] != plain["offline_score"]
    assert o2o.evaluate("shifted", "checkpoint=pretrained")["score"] == shifted["offline_score"]

    env = TaskEnv(o2o.load_policy("shifted").task)
    speed = env.reset(0)[2]
    assert env.step(np.ones(1)).observation[2] - speed == pytest.approx(3 * (0.5 * 2) * 0.05)  # no gravity
    assert o2o.read_report("shifted").rows[0].task == "Pendulum-v1, actuators ×0.5, env_kwargs.g=0"


def test_data_from_the_environment_with_those_arguments_is_no_mismatch():
    task = save_pendulum(g=40)
    assert o2o.inspect(*task).problems
    assert not o2o.inspect(*task, "task.env_kwargs.g=40").problems


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("task.env_kwargs.gravity=1", "gravity"),
        ("task.env_kwargs.max_episode_steps=5", "set task.max_episode_steps"),
        ("task.change.close=[[1,1]]", "applies to the named mazes"),
        ("task.reference_returns=[3,1]", "two returns that rise"),
        ("task.score=normalized_return", "task.reference_returns"),
    ],
)
def test_what_cant_apply_is_refused_before_training(override, cause, tmp_path):
    assert cause in refusal("train", *save_pendulum(), *SHORT, override, "run_dir=run")
    assert not (tmp_path / "run").exists()


def test_published_references_hold_under_other_dynamics_and_not_under_other_rewards():
    task = (*SHORT, "task=locomotion", "task.env_id=Hopper-v5", "online.steps=0")
    data, generous = random_steps(gym.make("Hopper-v5")), "task.env_kwargs.healthy_reward=100"
    assert o2o.train(*task, "task.env_kwargs.frame_skip=3", "run_dir=a", data=data)["final_score"] < 10
    with pytest.raises(o2o.O2OError, match="these rewards"):
        o2o.train(*task, generous, data=data)
    summary = o2o.train(*task, generous, "task.score=return", "run_dir=b", data=data)
    assert "pays other rewards" in summary["dataset"]["repairs"][-1]
    rescored = o2o.evaluate("b", "task.score=normalized_return", "task.reference_returns=[0,200]")
    assert rescored["score"] == pytest.approx(summary["final_score"] / 2)


def test_arguments_that_change_the_observations_are_refused():
    wider = "task.env_kwargs.exclude_current_positions_from_observation=false"
    with pytest.raises(o2o.O2OError, match="no longer has the observations"):
        o2o.train(*SHORT, "task.env_id=Hopper-v5", wider, data=random_steps(gym.make("Hopper-v5")))
