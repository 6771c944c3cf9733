"""A corridor of 150 cells at −5 a step, where pretraining saw a walk of one cell a step.

Against a walk twice as fast the reference is wrong by up to 125, yet its one-step error is at most 5.
"""

import functools

import pytest
import torch

from o2o.replay import Rows
from tests.support import PLAIN_CHECK, as_batch, make_agent

LENGTH, BETA, ROWS = 150, 50, 64
# A quick target network, so that values cross the corridor in a few hundred updates.
QUICK_TARGET = "algo.critic.polyak=0.5"
QUICK = (*PLAIN_CHECK, QUICK_TARGET, "algo.actor.learning_rate=0.001", "algo.sampled_actions=1")


def true_value(distance, speed):
    return -500 * (1 - 0.99 ** (distance / speed).ceil())


def observe(distance):
    return (4 * distance / LENGTH - 2).unsqueeze(1).expand(-1, 3)


def walk(speed, generator, from_dataset):
    distance = torch.randint(1, LENGTH + 1, (ROWS,), generator=generator).float()
    rows = Rows(
        observation=observe(distance),
        action=2 * torch.rand(ROWS, 1, generator=generator) - 1,
        next_observation=observe(distance - speed),
        reward=torch.full((ROWS,), -5.0),
        terminal=(distance <= speed).float(),
        return_to_go=true_value(distance, speed),
        from_dataset=torch.full((ROWS,), float(from_dataset)),
    )
    return as_batch(rows)


@functools.cache
def pretrained():
    agent, generator = make_agent(*QUICK, phase="offline", action_size=1), torch.Generator().manual_seed(0)
    for _ in range(600):
        agent.update([walk(1, generator, from_dataset=True)])
    return agent.state_dict()


def fine_tune(speed, *overrides):
    """The largest error of Q along the corridor, and the trusted share of the last targets."""
    agent, generator = make_agent(*QUICK, *overrides, action_size=1), torch.Generator().manual_seed(1)
    assert agent.beta == BETA
    agent.take_over(pretrained())
    trusted = [agent.update([walk(speed, generator, False)])["trust/fraction"] for _ in range(500)]
    distance = torch.arange(1.0, LENGTH + 1)
    q = agent.critic.values(observe(distance), torch.zeros(LENGTH, 1)).mean(0)
    return (q - true_value(distance, speed)).abs().max().item(), torch.stack(trusted[-100:]).mean().item()


def test_the_independent_check_lets_go_of_the_slow_walk():
    error, trusted = fine_tune(2)
    assert error < 1.1 * BETA / 2
    assert trusted < 0.3


def test_the_self_checked_rule_locks_in():
    error, trusted = fine_tune(2, "algo.check=self")
    assert error > 2 * BETA
    assert trusted > 0.9


def test_a_right_reference_stays_trusted():
    error, trusted = fine_tune(1)
    assert error < BETA / 2
    assert trusted > 0.8


@pytest.mark.parametrize(("optimism", "low", "high"), [("one_step", -20, 20), ("compounding", 100, 250)])
def test_disc_golf_learns_the_true_values_unless_its_optimism_compounds(optimism, low, high):
    agent = make_agent("algo=disc_golf", f"algo.optimism={optimism}", QUICK_TARGET, action_size=1)
    generator, distance = torch.Generator().manual_seed(0), torch.arange(1.0, LENGTH + 1)
    for _ in range(450):
        agent.update([walk(2, generator, from_dataset=False)])
    q = agent.critic.values(observe(distance), torch.zeros(LENGTH, 1))
    assert low < (q - true_value(distance, 2)).mean() < high
