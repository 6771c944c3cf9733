"""No default depends on the unit of a task's rewards."""

from dataclasses import asdict

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.classic_control import PendulumEnv

import o2o
from o2o.data.units import value_scales
from o2o.schema import RewardTransform
from o2o.tasks.returns import stored_reward
from o2o.training.summary import describe_result
from tests.datasets import load, write_flat
from tests.recordings import pendulum, pendulum_data, random_steps, save_pendulum
from tests.support import ALGORITHMS, MADE_UP, SHORT, TINY, final_state, refusal, same

BRIEF = (*SHORT, "online.steps=24", "online.warmup_steps=4", "algo.critic_updates=1", "eval.every=100")


def actor_after(factor, *overrides):
    data = pendulum_data() | {"rewards": factor * pendulum_data()["rewards"]}
    run_dir = f"run-{factor}-{len(overrides)}"
    o2o.train(
        *BRIEF,
        *overrides,
        f"run_dir={run_dir}",
        data=data,
        env=lambda: gym.wrappers.TransformReward(pendulum(), lambda reward: factor * reward),
    )
    return {name: value for name, value in final_state(run_dir)["agent"].items() if name.startswith("actor.")}


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_the_policy_is_the_same_whatever_the_environment_pays_in(algo):
    settings = (f"algo={algo}", "algo.actor.cloning_weight=3")
    torch.testing.assert_close(actor_after(0.001, *settings), actor_after(100, *settings), atol=2e-4, rtol=0)


def test_without_a_span_it_is_not():
    small, large = (actor_after(factor, "task.reward.span=null") for factor in (0.001, 100))
    assert (small["actor.weight0"] - large["actor.weight0"]).abs().max() > 1e-2


def test_a_mazes_policy_is_the_same_to_the_last_bit(finished_run):
    o2o.train(*TINY, "task.reward.scale=0.01", "task.reward.shift=-0.005", "run_dir=small")
    assert same(final_state("small")["agent"], final_state(finished_run)["agent"])


@pytest.mark.parametrize(("algo", "scale", "shift"), [("o2o", 10, -5), ("iql", 1, -1), ("rlpd", 1, -1)])
def test_the_mazes_keep_their_published_rewards(algo, scale, shift):
    dataset = o2o.inspect(f"algo={algo}", "preset=paper", "task.collect.steps=600").dataset
    assert dataset.task.reward == RewardTransform(scale=scale, shift=shift)


@pytest.mark.parametrize(
    ("reward", "overrides", "scale", "shift"),
    [
        (-2, (), 2.5, 0),  # a return of −200
        (-2, ("task.reward.scale=7",), 2.5, 0),
        (2, ("task.reward.scale=3", "task.reward.shift=6"), 1.25, 2.5),  # 2 + 2 a step
        (0, (), 1, 0),
    ],
)
def test_the_factor_gives_the_returns_their_span(reward, overrides, scale, shift):
    write_flat(rewards=np.full(8, reward), timeouts=np.arange(8) % 4 == 3)
    task = ("task=custom", "task.dataset=flat.hdf5", "task.env_id=Pendulum-v1", MADE_UP)
    found = o2o.inspect(*task, *overrides).dataset.task.reward
    assert (found.scale, found.shift) == pytest.approx((scale, shift))


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_the_data_checks_see_the_same_in_any_unit(unit):
    def loaded(factor):
        data = pendulum_data() | {"rewards": factor * unit * pendulum_data()["rewards"]}
        return o2o.inspect(
            data=data, env=lambda: gym.wrappers.TransformReward(pendulum(), lambda r: unit * r)
        )

    assert not loaded(1).problems and "factory/Pendulum" in str(loaded(1))
    assert loaded(-1).problems
    scaled = loaded(100)
    restored = scaled.dataset.transitions.raw_rewards / unit
    assert scaled.problems or restored == pytest.approx(pendulum_data()["rewards"], abs=1e-2)


@pytest.mark.parametrize("env_id", ["FetchReach-v4", "Pendulum-v1", "Hopper-v5"])
def test_rewards_are_held_against_what_a_wrapper_pays_and_not_the_environment_inside(env_id):
    def generous():
        return gym.wrappers.TransformReward(gym.make(env_id), lambda reward: 100 * reward)

    data = random_steps(generous(), 200)
    inspection = o2o.inspect(data=data, env=generous)
    assert inspection.dataset.transitions.raw_rewards == pytest.approx(data["rewards"])
    assert not inspection.problems


def generous_pendulum():
    return gym.wrappers.TransformReward(PendulumEnv(), lambda reward: 100 * reward)


def test_an_environment_is_not_taken_for_a_stock_one_by_its_name(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Pendulum-v9", generous_pendulum, max_episode_steps=200)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    data = random_steps(gym.make(spec), 400)
    inspection = o2o.inspect(f"task.env_id={spec.id}", data=data)
    assert inspection.dataset.transitions.raw_rewards == pytest.approx(data["rewards"])
    assert not inspection.problems


def test_a_pretraining_in_other_units_is_refused_with_the_way_to_match_it():
    task = (*save_pendulum(), *(word for word in SHORT if not word.startswith("offline.")), "online.steps=0")
    o2o.train(*task, "offline.steps=1", "task.reward.span=null", "run_dir=raw")
    assert "task.reward.span=null" in refusal("train", *task, "init_from=raw", "run_dir=child")


@pytest.mark.parametrize(("beta", "is_said"), [(1e-9, True), (0, False), ("inf", False)])
def test_a_run_says_if_the_check_trusted_almost_nothing(beta, is_said):
    summary = o2o.train(*TINY, f"algo.beta={beta}", "online.steps=10")
    assert ("The check trusted 0.0%" in describe_result(summary)) == is_said


def scales_of(rewards, terminals=()):
    """Of 146 episodes of ten steps."""
    ends = np.arange(1460) % 10 == 9
    flags = {"timeouts": ends, "terminals": np.isin(np.arange(1460), terminals)}
    path = write_flat(rewards=rewards, next_observations=np.arange(1, 1461)[:, None] * np.ones(3), **flags)
    dataset = load(path, "task.env_id=Pendulum-v1")
    return dataset.task.reward, value_scales(dataset.task, dataset.transitions, 0.99)


@pytest.mark.parametrize(("outlier", "terminals"), [(-1e4, [709]), (-1e4, []), (1e4, [])])
def test_one_outlier_is_bounded_and_sets_neither_the_unit_nor_the_range_of_values(outlier, terminals):
    rewards = -np.random.default_rng(0).random(1460)
    reward, scales = scales_of(np.where(np.arange(1460) == 709, outlier, rewards), terminals)
    plain, usual = scales_of(rewards)
    assert type(plain) is RewardTransform and (reward.scale, scales) == (plain.scale, usual)
    assert scales.return_span == pytest.approx(500) and np.array_equal(reward(rewards), plain(rewards))
    assert reward(outlier) == pytest.approx(-1000 if outlier < 0 else 500)
    assert reward(np.float32([1])).dtype == np.float32 and stored_reward(asdict(reward)) == reward


@pytest.mark.parametrize(
    ("rewards", "terminals"),
    [
        (100.0 * (np.arange(1460) == 709), []),
        (100.0 * (np.arange(1460) == 709) - np.linspace(0, 0.01, 1460), [709]),
        (np.where(np.arange(1460) // 10 == 70, -100, -0.01), []),
    ],
)
def test_the_datas_only_success_and_a_long_failure_are_no_outliers(rewards, terminals):
    reward, scales = scales_of(rewards, terminals)
    assert type(reward) is RewardTransform and scales.return_span == pytest.approx(500)
