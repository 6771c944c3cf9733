"""Many environments, and fewer updates than steps."""

import numpy as np
import pytest
import torch

import o2o
from o2o.agents.base import Agent
from tests import own_env  # noqa: F401
from tests.datasets import episode, spec_of, write_minari
from tests.support import MADE_UP, SHORT, TINY, final_state, read_metrics, refusal, same


def on_slider(env_id="Slider-v0"):
    """Its episodes end after different numbers of steps."""
    path = write_minari([episode(env_id, [1, 2, 3])], spec_of(env_id), path=env_id)
    return (
        *SHORT,
        MADE_UP,
        "task=custom",
        f"task.dataset={path}",
        "offline.steps=2",
        "algo.actor.learning_rate=0.03",
    )


def test_each_environment_keeps_its_own_episodes_and_returns():
    o2o.train(*on_slider(), "online.envs=3", "online.steps=100", "algo.gamma=0.5", "run_dir=run")
    state = final_state("run")["phase"]
    rows, numbers = state["online_rows"], state["online_episodes"]
    unfinished = {episode["number"] for episode in state["episodes"]}
    assert len(rows) == 100 and len(set(numbers.bincount().tolist())) > 2
    for number in numbers.unique().tolist():
        (indices,) = (numbers == number).nonzero(as_tuple=True)
        steps = rows[indices]
        assert (indices.diff() == 3).all() and torch.equal(steps[1:, :3], steps[:-1, 4:7])
        reward, return_to_go = steps[:, -4], steps[:, -2]
        if number in unfinished:
            assert return_to_go.isneginf().all()
        else:
            assert return_to_go[:-1] == pytest.approx(reward[:-1] + 0.5 * return_to_go[1:], abs=1e-5)
    assert len(rows[:3].unique(dim=0)) == 3
    assert read_metrics("run")[-1]["train/episodes"] == len(set(numbers.tolist()) - unfinished)


def test_a_round_is_one_pass_of_the_policy_and_updates_come_at_their_own_rate(monkeypatch):
    passes, explore = [], Agent.explore
    monkeypatch.setattr(Agent, "explore", lambda *given: passes.append(len(given[1])) or explore(*given))
    o2o.train(*TINY, "online.envs=4", "online.steps_per_update=5", "online.steps=42", "run_dir=run")
    assert passes == [4] * 11
    assert final_state("run")["agent"]["actor_optimizer.step0"] == 20 + len(range(5, 42, 5))


def test_a_run_stopped_in_any_round_and_any_episode_resumes_bit_for_bit():
    settings = (*on_slider(), "online.envs=4", "online.steps_per_update=3", "replay.n_step=3")
    settings += ("online.warmup_steps=6", "online.warmup_policy=random")
    o2o.train(*settings, "run_dir=unbroken")
    for steps in (2, 7, 32, 45, 60):
        o2o.train(*settings, f"online.steps={steps}", "run_dir=run")
    assert same(final_state("run"), final_state("unbroken")) and read_metrics("run") == read_metrics(
        "unbroken"
    )


def test_instances_that_share_a_simulator_are_not_run_side_by_side():
    shared = on_slider("SharedSlider-v0")
    assert "needs online.envs=1: stepping one instance" in refusal("train", *shared, "online.envs=2")
    scores = [o2o.train(*data, "online.steps=0")["final_score"] for data in (shared, on_slider())]
    assert scores[0] == scores[1]


@pytest.mark.parametrize(("n_step", "target"), [(1, np.mean([1, 2, 3])), (3, np.mean([2.75, 3.5, 3]))])
def test_pretraining_takes_n_step_targets(n_step, target):
    quiet = ("algo.critic.output_scale=null", "algo.batch_size=2000", "algo.gamma=0.5", "offline.steps=1")
    o2o.train(
        *on_slider(),
        *quiet,
        "task.reward.span=null",
        f"offline.n_step={n_step}",
        "online.steps=0",
        "run_dir=run",
    )
    assert read_metrics("run")[0]["critic/target"] == pytest.approx(target, abs=0.1)
