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
        ({"observations": np.zeros((3, 1, 3))}, "one vector a step"),
        ({"next_observations": h5py.ExternalLink("gone.hdf5", "x")}, "next_observations links to"),
        ({"terminals": [0, 0.5, 1]}, "terminals holds 0.5 at row 1"),
        ({"rewards": [1, np.nan, 1]}, r"episode 0 \(rows 0 to 2\).* rewards must be finite"),
        ({"rewards": [b"a", b"b", b"c"]}, "not numeric"),
    ],
)
def test_malformed_columns_are_named(columns, cause):
    with pytest.raises(O2OError, match=cause):
        load(write_flat(**{"rewards": np.ones(3)} | columns), PENDULUM)


def test_d4rls_layout_is_refused_for_minaris_ant():
    path = write_flat(rewards=np.ones(3), observations=np.zeros((3, 29)), actions=np.zeros((3, 8)))
    for choice in (("custom", "task.env_id=AntMaze_UMaze-v4"), ("antmaze-umaze",)):
        with pytest.raises(O2OError, match="task=antmaze-umaze-v2"):
            load(path, *choice[1:], task=choice[0])


def test_observations_stored_at_two_precisions_are_still_one_episode():
    walk = np.random.default_rng(0).normal(size=(21, 3))
    path = write_flat(
        rewards=np.ones(20), observations=walk[:-1].astype(np.float16), next_observations=walk[1:]
    )
    assert load(path, PENDULUM).transitions.episode_ends.tolist() == [20]


def twenty_episodes():
    """Of 50 steps each, in D4RL's names."""
    rows = np.arange(1000)
    observations = np.random.default_rng(0).normal(size=(1001, 3))
    return {
        "observations": observations[:-1],
        "next_observations": observations[1:],
        "actions": np.zeros((1000, 1)),
        "rewards": -1.0 - rows,
        "terminals": rows == 149,
        "timeouts": (rows % 50 == 49) & (rows != 149),
    }


def write_columns(path, columns):
    if path.endswith(".npz"):
        np.savez_compressed(path, **columns)
        return path
    with h5py.File(path, "w") as file:
        file.update(columns)
    return path


def respelt(columns, flags):
    ends = columns["terminals"] | columns["timeouts"]
    vectors = {"obs": columns["observations"], "next_obs": columns["next_observations"]}
    vectors |= {"action": columns["actions"][:, 0], "Reward": columns["rewards"][:, None]}
    return vectors | flags(columns["terminals"], ends)


@pytest.mark.parametrize("path", ["data.hdf5", "data.npz"])
@pytest.mark.parametrize(
    "flags",
    [
        lambda terminals, ends: {"terminated": terminals, "truncated": ends},
        lambda terminals, ends: {"is_terminal": terminals, "is_last": ends, "mask": np.ones(1000)},
        lambda terminals, ends: {"terminals": ends, "masks": 1.0 - terminals},
        lambda terminals, ends: {"dones": ends, "infos/TimeLimit.truncated": ends & ~terminals},
        lambda terminals, ends: {"terminals": terminals, "episode_starts": np.roll(ends, 1)},
        lambda terminals, ends: {"terminals": terminals, "episode_ends": np.flatnonzero(ends) + 1},
        lambda terminals, ends: {
            "terminals": terminals,
            "episode_id": np.arange(1000) // 50,
            "t": np.arange(1000) % 50,
        },
    ],
)
def test_the_usual_spellings_read_as_d4rls_do(flags, path):
    clean = load(write_columns("clean.hdf5", twenty_episodes()), PENDULUM).transitions
    dataset = load(write_columns(path, respelt(twenty_episodes(), flags)), PENDULUM)
    assert clean.counts() == {"transitions": 1000, "episodes": 20, "terminals": 1}
    assert dataset.transitions.fingerprint == clean.fingerprint and not dataset.findings.refused


@pytest.mark.parametrize(
    ("column", "is_in_doubt"),
    [
        (np.arange(1000) % 25 == 24, True),
        (np.arange(1000) % 25, True),
        (np.arange(1000) // 25, True),
        (np.arange(1000) % 50 == 49, False),
        (np.arange(1000), False),
        (np.linspace(0, 1, 1000), False),
    ],
)
def test_a_column_that_may_mark_other_ends_is_asked_about(column, is_in_doubt):
    findings = load(write_columns("data.npz", twenty_episodes() | {"extra": column}), PENDULUM).findings
    assert (
        "The column extra may mark where episodes end" in findings.failed.get("columns", "")
    ) == is_in_doubt


def test_a_group_for_each_demonstration_reads_in_the_order_of_their_numbers():
    columns, grouped = twenty_episodes(), {"mask/train": [b"demo_0"]}
    for number in range(20):
        own = {name: values[50 * number :][:50] for name, values in columns.items()}
        renamed = {
            "obs/flat": own["observations"],
            "next_obs/flat": own["next_observations"],
            "states": np.zeros((50, 9)),
        }
        renamed |= {"actions": own["actions"], "rewards": own["rewards"], "dones": own["terminals"]}
        grouped |= {f"data/demo_{number}/{name}": values for name, values in renamed.items()}
    clean = load(write_columns("clean.hdf5", columns), PENDULUM).transitions
    assert load(write_columns("demos.hdf5", grouped), PENDULUM).transitions.fingerprint == clean.fingerprint


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"observations": np.array([{}] * 1000)}, "observations holds objects"),
        ({"terminals": None, "timeouts": None}, "no column says where episodes end"),
        ({"rewards": None}, "there are no rewards, only observations"),
        ({"timeouts": np.zeros(7)}, r"timeouts has shape \(7,\)"),
    ],
)
def test_an_npz_file_that_cannot_be_read_is_named(changes, cause):
    columns = {name: values for name, values in (twenty_episodes() | changes).items() if values is not None}
    with pytest.raises(O2OError, match=cause):
        load(write_columns("data.npz", columns), PENDULUM)
