import math

import numpy as np
import pytest
import torch

from o2o.replay import Replay
from o2o.training.learner import Learner
from tests.support import CPU, drawing, make_agent, make_batch, make_replay, make_rows, same, set_constant


def filled(online_rows=10):
    replay = make_replay(30, online_capacity=10)
    for row in range(online_rows):
        replay.add(np.full(3, row), np.zeros(2), np.full(3, row + 1), 1.0, False, 0)
    return replay


def draw(replay, minibatches=200, **mode):
    indices = torch.zeros(minibatches, 20, dtype=torch.long)
    replay.draw(drawing(**mode), indices, torch.Generator().manual_seed(0))
    return indices


def test_rows_come_back_as_they_went_in():
    replay = filled()
    assert same(
        replay.gather(torch.arange(30), 0.99)._asdict(), make_batch(30)._replace(next_action=None)._asdict()
    )
    online = replay.gather(torch.tensor([33]), 0.99)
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


def walk(*steps, envs=1):
    """Each step is (episode, position, next position, reward, terminal). Its action is its position."""
    replay = make_replay(1, online_capacity=len(steps), envs=envs)
    for episode, here, there, reward, terminal in steps:
        replay.add(np.full(3, here), np.full(2, here), np.full(3, there), reward, terminal, episode)
    return replay


def three_step_targets(replay):
    """With γ = 0.5, and a value of 1,000 times the position."""
    rows = torch.arange(1, replay.size)
    batch = replay.gather(rows, 0.5, 3)
    assert torch.equal(batch.action, replay.gather(rows, 0.5).action)
    value = 1000 * batch.next_observation[:, 0]
    return (batch.reward + batch.discount * value).tolist()


def test_an_n_step_target_sums_rewards_and_stops_at_a_terminal():
    replay = walk((0, 0, 1, 1, 0), (0, 1, 2, 2, 0), (0, 2, 3, 4, 0), (0, 3, 4, 8, 1), (1, 4, 5, 16, 1))
    assert three_step_targets(replay) == [1 + 1 + 1 + 3000 / 8, 2 + 2 + 2, 4 + 4, 8, 16]


def test_it_bootstraps_at_the_newest_row_and_at_a_time_limit_though_the_next_episode_starts_just_there():
    replay = walk((0, 0, 1, 1, 0), (0, 1, 2, 2, 0), (1, 2, 8, 4, 0), (1, 8, 8, 8, 0))
    assert three_step_targets(replay) == [1 + 1 + 2000 / 4, 2 + 2000 / 2, 4 + 4 + 8000 / 4, 8 + 8000 / 2]


def test_a_window_keeps_to_its_own_environment():
    first, second = [(0, 0, 1, 1, 0), (0, 1, 2, 2, 1), (2, 0, 1, 4, 0)], [(1, 5, 6, 8, 0), (1, 6, 7, 16, 0)]
    replay = walk(first[0], second[0], first[1], second[1], first[2], envs=2)
    assert three_step_targets(replay) == [1 + 1, 8 + 8 + 7000 / 4, 2, 16 + 7000 / 2, 4 + 1000 / 2]


def test_the_datasets_episodes_give_windows_too_and_none_runs_on_into_the_online_rows():
    rows = make_rows(5)._replace(reward=torch.tensor([1.0, 2, 4, 8, 16]))
    episodes = torch.tensor([0, 0, 0, 1, 1])
    replay = Replay(dataset=rows, episodes=episodes, online_capacity=4, envs=4, device=CPU)
    replay.add(rows.next_observation[-1].numpy(), np.zeros(2), np.zeros(3), 99, False, 0)
    batch = replay.gather(torch.arange(5), 0.5, 2)
    assert batch.reward.tolist() == [2, 4, 4, 16, 16]
    assert batch.discount.tolist() == [0.25, 0.25, 0.5, 0.25, 0.5]
    assert torch.equal(batch.next_observation, rows.next_observation[[1, 2, 2, 4, 4]])


def test_a_chunk_holds_its_windows_actions_and_repeats_the_last_where_the_episode_ends():
    replay = walk((0, 1, 2, 1, 0), (0, 2, 3, 1, 0), (0, 3, 4, 1, 1), (1, 7, 8, 1, 0))
    batch = replay.gather(torch.arange(1, 5), 0.5, 3, chunk=True)
    assert batch.action.tolist() == [[1, 1, 2, 2, 3, 3], [2, 2, 3, 3, 3, 3], [3] * 6, [7] * 6]
    assert (batch.steps.tolist(), batch.discount.tolist()) == ([3, 2, 1, 1], [0, 0, 0, 0.5])


@pytest.mark.parametrize(("n_step", "targets"), [(1, (50, 100)), (2, (100, 100))])
def test_a_learner_trains_on_n_step_targets(n_step, targets):
    agent = make_agent("algo=calql", "algo.gamma=0.5")
    set_constant(agent.target_critic, [0.0] * 5)
    replay, mode = walk((0, 0, 1, 50, 0), (0, 1, 2, 100, 1)), drawing("online", n_step=n_step)
    learner = Learner(agent=agent, replay=replay, drawing=mode, seed=0)
    learner.step()
    assert learner.take_averages()["critic/target"] == pytest.approx(np.mean(targets), abs=12)


def test_n_step_rows_widen_the_range_of_returns_as_their_steps_would():
    agent, replay = make_agent("algo.gamma=0.5", value_range=(0, 1)), walk((0, 0, 1, 3, 0), (0, 1, 2, 3, 0))
    agent.update([replay.gather(torch.ones(32, dtype=torch.long), 0.5, 2)])
    assert agent.value_range.tolist() == [0, 6]
