"""The worked example of docs/new_algorithm.md, as that page prints it."""

import math
import re
import shlex
import sys
from pathlib import Path

import pytest
import torch
from torch.distributions import Normal, TanhTransform, TransformedDistribution

import o2o
from o2o.cli.main import main
from o2o.nets.policy import SquashedGaussian
from o2o.settings.agents import AgentSpec
from o2o.training.tracing import trace
from tests.support import (
    CPU,
    ROOT,
    SMALL_NETS,
    TINY,
    composed,
    make_agent,
    make_batch,
    read_metrics,
    refusal,
    set_constant,
)

PAGE = (ROOT / "docs" / "new_algorithm.md").read_text()


@pytest.fixture(autouse=True)
def the_pages_files(own_working_folder, monkeypatch):
    for name, text in re.findall(r"^`([\w/.]+)`[^\n]*:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    sys.modules.pop("awac", None)


def awac(*overrides):
    algo = composed("--config-dir", "conf", "algo=awac", *SMALL_NETS, *overrides).resolved()["algo"]
    problem = make_agent(action_size=1, value_range=(-100.0, 0.0)).problem
    return AgentSpec.of(algo, "offline").build(problem, CPU, 0)


def test_the_command_trains_a_policy_that_loads():
    main([*shlex.split(re.search(r"```sh\no2o (.*)", PAGE)[1]), *TINY, "online.steps=8"])
    assert read_metrics("runs/awac")[-1]["actor/weight"] > 0
    assert o2o.evaluate("runs/awac")["step"] == 8


def test_the_losses_on_worked_numbers():
    agent, batch = awac(), make_batch(2, gamma=0.5)._replace(action=torch.zeros(2, 1))
    agent.actor.forward = lambda observation: SquashedGaussian(torch.zeros(2, 1), torch.zeros(2, 1))
    set_constant(agent.critic, [1.0] * 5)
    set_constant(agent.target_critic, [4.0, 6, 8, 8, 8])
    assert agent.critic_loss(batch)[0].item() == 5 * (1 - (-5 + 0.5 * 4)) ** 2
    agent.policy_value = lambda critic, observation: torch.tensor([1.0, -2])  # advantages of 0 and 3
    assert agent.actor_loss(batch)[0].item() == pytest.approx((1 + math.e) / 2 * math.log(2 * math.pi) / 2)


def test_its_update_can_be_traced():
    agent, batch = awac(), make_batch(action_size=1)
    traced = trace(lambda: [agent.update([batch])["critic/td_loss"]], agent)
    for draw in traced.draws:
        draw()
    torch.testing.assert_close(traced.graph(*traced.inputs), [awac().update([batch])["critic/td_loss"]])


@pytest.mark.parametrize("informative", [True, False])
def test_it_learns_a_bandit_but_not_from_shuffled_rewards(informative):
    agent = awac("algo.actor.learning_rate=0.01", "algo.critic.learning_rate=0.01")
    for seed in range(250):
        batch = make_batch(128, seed, action_size=1, terminal=1)
        reward = -40 * (batch.action[:, 0] - 0.6 * batch.observation[:, 0].sign_()).square()
        agent.update([batch._replace(reward=reward if informative else reward.roll(1))])
    actions = agent.policy()(torch.tensor([[1.0, 0, 0], [-1.0, 0, 0]])).flatten()
    assert ((actions - torch.tensor([0.6, -0.6])).abs().max().item() < 0.3) == informative


def test_a_dataset_actions_log_density_is_that_of_a_squashed_gaussian():
    mean, log_std, actions = 0.9 * make_batch(action_size=6).action.unflatten(1, (3, 2)).transpose(0, 1)
    policy = SquashedGaussian(mean, log_std)
    expected = TransformedDistribution(Normal(mean, log_std.exp()), TanhTransform()).log_prob(actions)
    torch.testing.assert_close(policy.log_density(actions), expected.sum(-1))
    torch.testing.assert_close(policy.log_density(actions, torch.tensor([1, 0])), expected[:, 0])
    assert torch.equal(policy.log_density(actions.sign()), policy.log_density(0.999 * actions.sign()))


def test_a_metric_that_is_no_tensor_is_named():
    source = Path("awac.py")
    source.write_text(source.read_text().replace("weight.mean()}", "weight.mean().item()}"))
    assert "metric actor/weight must be" in refusal("train", "--config-dir", "conf", "algo=awac", *TINY)
