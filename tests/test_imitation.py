"""Cloning as an algorithm, and as the term and the discount that suit a few short episodes."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import o2o
from o2o.agents.optimizer import Adam
from o2o.agents.settings import Problem
from o2o.agents.terms import worth_imitating
from o2o.data.transitions import Transitions
from o2o.runs.checkpoints import Checkpoints
from o2o.settings.agents import AgentSpec
from o2o.training.preparation import auto_gamma
from scripts import demo_tasks
from tests.support import (
    CPU,
    SMALL_NETS,
    make_agent,
    make_batch,
    same,
    set_constant,
    snapshot,
    typed_settings,
)

CUSTOM = ("task=custom", "task.dataset=unread.npz")
PROBLEM = Problem(
    observation_mean=torch.zeros(3),
    observation_std=torch.ones(3),
    action_size=2,
    value_range=(-800, 0),
    return_span=500,
    lowest_return=-500,
    episodes=4,
    gamma=0.97,
)


def agent_for(*overrides, phase="online", problem=PROBLEM):
    return AgentSpec.of(typed_settings(*CUSTOM, *SMALL_NETS, *overrides).algo, phase).build(problem, CPU, 0)


def mixed_batch():
    """A dataset row, then an online success, a failure and an unfinished episode."""
    return make_batch(4)._replace(
        action=torch.tensor([[0.2, 0.2], [0.4, 0.4], [1, 1], [1, 1]]),
        return_to_go=torch.tensor([-500, -499, -499.999, -math.inf]),
        from_dataset=torch.tensor([1.0, 0, 0, 0]),
    )


def test_only_the_dataset_and_online_episodes_above_its_lowest_return_are_imitated():
    assert worth_imitating(mixed_batch(), PROBLEM).tolist() == [1, 1, 0, 0]


def test_the_weight_is_the_critics_spread_over_the_episodes_and_the_error():
    agent, mode = agent_for("algo.imitation.weight=8"), torch.zeros(4, 2, requires_grad=True)
    set_constant(agent.critic, [[1.0, 0], [4.0, 0], [7.0, 0]])
    loss, metrics = agent.with_cloning(torch.zeros(()), mode, mixed_batch())
    assert metrics["imitation/error"].item() == pytest.approx((0.04 + 0.16) / 2)
    assert metrics["imitation/weight"].item() == pytest.approx(8 * 3 / (4 * 0.1))
    (gradient,) = torch.autograd.grad(loss, mode)
    assert gradient[:, 0].tolist() == pytest.approx([-60 * 0.2 / 4, -60 * 0.4 / 4, 0, 0])


@pytest.mark.parametrize(("miss", "telling"), [(0.0, 25), (0.1, 25 + 100 / 25), (0.5, 125), (0.9, 125)])
def test_episodes_past_the_first_few_count_by_the_share_of_their_actions_that_is_noise(miss, telling):
    term = agent_for("algo.imitation.weight=8", problem=replace(PROBLEM, episodes=125)).terms["imitation"]
    action = torch.tensor([[0.5, -0.5], [-0.5, 0.5]])  # of variance 0.25
    assert term.telling_episodes(torch.tensor(miss**2), action).item() == pytest.approx(telling)


def test_decay_shrinks_the_matrices_alone_by_the_root_of_the_episodes():
    assert agent_for("algo.imitation.decay=4").actor_optimizer.decay == 2
    matrix, bias = torch.ones(2, 2, requires_grad=True), torch.ones(2, requires_grad=True)
    Adam([matrix, bias], 0.1, decay=2).minimize(0 * (matrix + bias).sum())
    assert (matrix.mean().item(), bias.mean().item()) == pytest.approx((0.8, 1))


@pytest.mark.parametrize("algo", ["bc", "iql", "fql", "rebrac", "sac"])
def test_no_term_is_added_where_the_loss_clones_or_there_is_no_dataset(algo):
    assert not any(agent_for(f"algo={algo}", phase=phase).terms for phase in ("offline", "online"))


def chain(lengths):
    """Episodes that are consecutive pieces of one walk."""
    states = np.arange(sum(lengths) + 1, dtype=np.float32)[:, None]
    return Transitions(
        observations=states[:-1],
        next_observations=states[1:],
        actions=states[1:],
        raw_rewards=states[1:, 0],
        terminals=np.zeros(sum(lengths), bool),
        episode_ends=np.cumsum(lengths),
        fingerprint="",
    )


@pytest.mark.parametrize(("longest", "gamma"), [(1, 0.97), (50, 0.97), (100, 0.985), (1000, 0.99)])
def test_the_discount_follows_the_longest_episode(longest, gamma):
    data = chain([1, longest])
    assert auto_gamma(replace(data, next_observations=data.next_observations + 0.5)) == gamma


def test_pieces_of_a_long_episode_keep_the_long_horizon():
    assert auto_gamma(chain([10] * 5)) == 0.99


def test_the_agent_records_the_discount_that_auto_came_to():
    auto, typed = agent_for(), agent_for("algo.gamma=0.5")
    assert (auto.gamma, auto.derived_settings["gamma"], typed.gamma) == (0.97, 0.97, 0.5)


@pytest.mark.parametrize("informative", [True, False])
def test_cloning_learns_the_actions_their_noise_and_their_value(informative):
    agent = make_agent("algo=bc", "algo.actor.learning_rate=0.01", "algo.critic.learning_rate=0.01")
    for seed in range(150):
        batch = make_batch(64, seed, terminal=1, reward=-100)
        wanted = 0.5 * batch.observation[:, :2].tanh()
        action = (wanted if informative else wanted.roll(1, 0)) + 0.2 * batch.action
        metrics = agent.update([batch._replace(action=action)])
    assert ((agent.policy()(batch.observation) - wanted).abs().mean() < 0.06) == informative
    noise = agent.actor(batch.observation).log_std.exp().mean().item()
    assert noise == pytest.approx(0.2 / math.sqrt(3) if informative else 0.33, abs=0.05)
    assert metrics["critic/q"].item() == pytest.approx(-100, abs=5)


def test_cloning_leaves_its_policy_alone_while_every_row_is_a_failure():
    agent = agent_for("algo=bc")
    agent.update([make_batch()])
    before = snapshot(agent.actor)
    agent.update([make_batch(from_dataset=0, return_to_go=-800)])
    assert same(snapshot(agent.actor), before)


@pytest.mark.parametrize("algo", ["o2o", "iql", "rebrac"])
def test_others_fine_tune_from_a_cloned_policy(algo):
    task = demo_tasks.TASKS["pick-and-place"]
    data, brief = demo_tasks.demonstrate(task, 0), ("eval.episodes=1", "report=false", "workers=1")
    shared = (*SMALL_NETS, *brief, "device=cpu", f"task.env_id={task.env_id}")
    suited = (
        () if algo == "o2o" else (f"algo.actor_of={algo}", "algo.critic.members=2", "task.reward.span=100")
    )
    o2o.train(*shared, "algo=bc", "offline.steps=5", "run_dir=bc", *suited, data=data)
    o2o.train(*shared, f"algo={algo}", "init_from=bc", "online.steps=1", "run_dir=on", data=data)
    cloned, taken = Checkpoints(Path("bc")).pretrained().agent, Checkpoints(Path("on")).newest().agent
    copies = {
        "o2o": ("reference", "critic"),
        "iql": ("critic", "critic"),
        "rebrac": ("target_actor", "actor"),
    }
    for ours, theirs in (("actor", "actor"), copies[algo]):
        assert torch.equal(taken[f"{ours}.weight0"], cloned[f"{theirs}.weight0"])
    assert taken["actor_optimizer.step0"] == 0
