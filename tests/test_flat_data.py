"""Flat HDF5 files in D4RL's layout."""

import h5py
import numpy as np
import pytest

from o2o import O2OError
from tests.datasets import load, write_flat

PENDULUM = "task.env_id=Pendulum-v1"


def pairs(data):
    return list(zip(data.observations[:, 0].tolist(), data.next_observations[:, 0].tolist(), strict=True))


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
@pytest.mark.parametrize("flag_type", [bool, float])
def test_the_reward_on_a_terminal_row_is_kept(shape, flag_type):
    column = np.reshape([0, 0, 1], shape)
    data = load(write_flat(rewards=column, terminals=column.astype(flag_type)), PENDULUM).transitions
    assert data.raw_rewards.tolist() == [0, 0, 1]
    assert data.terminals.tolist() == [False, False, True]


@pytest.mark.parametrize("name", ["timeouts", "truncations"])
def test_a_timeout_row_is_dropped_and_no_pair_spans_two_episodes(name):
    dataset = load(write_flat(rewards=np.ones(6), **{name: [0, 0, 1, 0, 0, 0]}), PENDULUM)
    assert pairs(dataset.transitions) == [(0, 1), (1, 2), (3, 4), (4, 5)]
    assert not dataset.transitions.terminals.any()
    assert "2 rows dropped for lack of a next observation." in dataset.notes


def test_a_terminal_wins_over_a_timeout():
    data = load(write_flat(rewards=np.ones(2), timeouts=[0, 1], terminals=[0, 1]), PENDULUM).transitions
    assert data.terminals.tolist() == [False, True]


@pytest.mark.parametrize("flags", [{"timeouts": [0, 0, 1, 0, 0, 1]}, {}])
def test_next_observations_keep_every_row(flags):
    following = np.array([1, 2, 20, 4, 5, 50])[:, None] * np.ones(3)
    data = load(write_flat(rewards=np.ones(6), next_observations=following, **flags), PENDULUM).transitions
    assert pairs(data) == [(0, 1), (1, 2), (2, 20), (3, 4), (4, 5), (5, 50)]
    assert data.episode_ends.tolist() == [3, 6]


def test_without_timeouts_the_registered_limit_divides_the_episodes():
    path = write_flat(rewards=np.ones(452), terminals=np.arange(452) == 1)
    data = load(path, PENDULUM, "task.max_episode_steps=250").transitions
    assert set(range(452)) - set(data.observations[:, 0].tolist()) == {201, 401, 451}


def test_rows_that_do_not_follow_one_another_share_no_return():
    following = np.array([1, 9, 3, 4])[:, None] * np.ones(3)
    dataset = load(
        write_flat(rewards=np.ones(4), next_observations=following, timeouts=np.zeros(4)), PENDULUM
    )
    assert dataset.transitions.episode_ends.tolist() == [2, 4]
    assert "1 episodes ended where the next row doesn't continue." in dataset.notes


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"actions": np.zeros((2, 1))}, "actions has 2 rows and rewards has 3"),
        ({"actions": np.zeros((3, 2))}, r"actions have shape \(2, 2\)"),
        ({"observations": np.zeros((3, 4))}, r"observations have shape \(3, 4\)"),
        ({"observations": np.zeros((3, 1, 3))}, "one vector a row"),
        ({"next_observations": h5py.ExternalLink("gone.hdf5", "x")}, "next_observations links to"),
        ({"terminals": [0, 0.5, 1]}, "terminals holds 0.5 at row 1"),
        ({"rewards": [1, np.nan, 1]}, r"episode 0 \(rows 0 to 2\).* rewards must be finite"),
        ({"rewards": [b"a", b"b", b"c"]}, "not numeric"),
    ],
)
def test_malformed_columns_are_named(columns, cause):
    with pytest.raises(O2OError, match=cause):
        load(write_flat(**{"rewards": np.ones(3)} | columns), PENDULUM)


def test_legacy_antmaze_is_refused_by_name():
    path = write_flat(rewards=np.ones(3), observations=np.zeros((3, 29)), actions=np.zeros((3, 8)))
    for choice in (("custom", "task.env_id=AntMaze_UMaze-v4"), ("antmaze-umaze",)):
        with pytest.raises(O2OError, match="Legacy D4RL AntMaze"):
            load(path, *choice[1:], task=choice[0])


def test_observations_stored_at_two_precisions_are_still_one_episode():
    walk = np.random.default_rng(0).normal(size=(21, 3))
    path = write_flat(
        rewards=np.ones(20), observations=walk[:-1].astype(np.float16), next_observations=walk[1:]
    )
    assert load(path, PENDULUM).transitions.episode_ends.tolist() == [20]
