import math

import numpy as np
import pytest
import torch

from o2o.losses import td_target
from o2o.replay import Replay, ReplayMode
from o2o.training.learner import Learner
from tests.support import CPU, make_agent, make_batch, same, set_constant


def filled(online_rows=10):
    replay = Replay(dataset=make_batch(30), online_capacity=10, device=CPU)
    for row in range(online_rows):
        replay.add(np.full(3, row), np.zeros(2), np.full(3, row + 1), 1.0, False)
    return replay


def draw(replay, minibatches=200, **mode):
    indices = torch.zeros(minibatches, 20, dtype=torch.long)
    replay.draw(ReplayMode(**mode), indices, torch.Generator().manual_seed(0))
    return indices


def test_rows_come_back_as_they_went_in():
    replay = filled()
    assert same(replay.gather(torch.arange(30))._asdict(), make_batch(30)._asdict())
    online = replay.gather(torch.tensor([33]))
    assert (online.observation[0, 0], online.next_observation[0, 0], online.from_dataset[0]) == (3, 4, 0)
    assert online.return_to_go[0] == -math.inf


@pytest.mark.parametrize(("ratio", "offline_rows"), [(0, 0), (0.25, 5), (0.5, 10), (0.9, 18), (1, 20)])
def test_the_mixing_ratio_holds_inside_every_minibatch(ratio, offline_rows):
    indices = draw(filled(), mode="mix", offline_ratio=ratio)
    assert ((indices < 30).sum(1) == offline_rows).all()


def test_append_draws_uniformly_from_everything():
    counts = draw(filled(), 2000, mode="append").flatten().bincount()
    assert len(counts) == 40
    assert 880 < counts.min() <= counts.max() < 1120


def test_online_draws_only_rows_that_were_written():
    assert draw(filled(4), mode="online").unique().tolist() == [30, 31, 32, 33]


def walk(*steps):
    """Each step is (position, next position, reward, terminal)."""
    replay = Replay(dataset=make_batch(1), online_capacity=len(steps) + 2, device=CPU)
    for here, there, reward, terminal in steps:
        replay.add(np.full(3, here), np.full(2, here), np.full(3, there), reward, terminal)
    return replay


def three_step_targets(replay):
    """With γ = 0.5, and a value of 1,000 times the position."""
    rows = torch.arange(1, replay.size)
    batch = replay.gather_n_step(rows, 3, 0.5, torch.tensor(replay.size))
    assert torch.equal(batch.action, replay.gather(rows).action)
    return td_target(batch.reward, batch.terminal, 1000 * batch.next_observation[:, 0], 0.5).tolist()


def test_an_n_step_target_sums_rewards_and_stops_at_a_terminal():
    # The last row starts where the terminal one ends, in a new episode.
    replay = walk((0, 1, 1, False), (1, 2, 2, False), (2, 3, 4, False), (3, 4, 8, True), (4, 5, 16, True))
    assert three_step_targets(replay) == [1 + 1 + 1 + 3000 / 8, 2 + 2 + 2, 4 + 4, 8, 16]


def test_an_n_step_target_bootstraps_at_a_time_limit_and_at_the_newest_row():
    replay = walk((0, 1, 1, False), (1, 2, 2, False), (7, 8, 4, False), (8, 8, 8, False))
    assert three_step_targets(replay) == [1 + 1 + 2000 / 4, 2 + 2000 / 2, 4 + 4 + 8000 / 4, 8 + 8000 / 2]


@pytest.mark.parametrize(("n_step", "targets"), [(1, (50, 100)), (2, (100, 100))])
def test_a_learner_trains_on_n_step_targets(n_step, targets):
    agent = make_agent("algo=calql", "algo.gamma=0.5")
    set_constant(agent.target_critic, [0.0] * 5)
    replay, mode = walk((0, 1, 50, False), (1, 2, 100, True)), ReplayMode(mode="online", n_step=n_step)
    learner = Learner(agent=agent, replay=replay, mode=mode, seed=0)
    learner.step()
    assert learner.take_averages()["critic/target"] == pytest.approx(np.mean(targets), abs=12)


def test_n_step_rows_widen_the_range_of_returns_as_their_steps_would():
    agent, replay = make_agent("algo.gamma=0.5", value_range=(0, 1)), walk((0, 1, 3, False), (1, 2, 3, False))
    agent.update([replay.gather_n_step(torch.ones(32, dtype=torch.long), 2, 0.5, torch.tensor(3))])
    assert agent.value_range.tolist() == [0, 6]
