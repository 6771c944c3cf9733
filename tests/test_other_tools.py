"""The files of d3rlpy, Stable-Baselines3 and ManiSkill, and the formats that are only named."""

import functools
import gzip
import os
import pickle
import zipfile
from collections import OrderedDict
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np
import pytest
import torch

import o2o
from tests.recordings import pendulum_data
from tests.support import refusal

PENDULUM = ("task=custom", "task.env_id=Pendulum-v1", "task.max_episode_steps=20")
EPISODES, LENGTH = 20, 20


def by_episode(name):
    values = np.asarray(pendulum_data()[name], np.float32)
    return values.reshape(EPISODES, LENGTH, *values.shape[1:])


def read(path, *overrides):
    found = o2o.inspect(*PENDULUM, f"task.dataset={path}", *overrides)
    assert not found.problems
    return found.dataset.transitions


def assert_holds(data, episodes=slice(None), steps=slice(None)):
    for ours, name in (("observations",) * 2, ("next_observations",) * 2, ("raw_rewards", "rewards")):
        assert np.array_equal(getattr(data, ours), np.concatenate(by_episode(name)[episodes, steps]))
    assert data.actions == pytest.approx(np.concatenate(by_episode("actions")[episodes, steps]) / 2, abs=1e-6)
    assert len(data.episode_ends) == len(by_episode("rewards")[episodes]) and not data.terminals.any()


def write_d3rlpy(terminated=()):
    with h5py.File("dump.h5", "w") as file:
        file["columns"] = ["observations", "actions", "rewards", "terminated"]
        file["num_episodes"], file["version"] = EPISODES, "2.1"
        for number in range(EPISODES):
            file[f"observations_{number}"] = by_episode("observations")[number]
            file[f"actions_{number}"] = by_episode("actions")[number]
            file[f"rewards_{number}"] = by_episode("rewards")[number, :, None]
            file[f"terminated_{number}"] = number in terminated


def test_d3rlpys_dump():
    write_d3rlpy()
    assert_holds(read("dump.h5"), steps=slice(-1))
    write_d3rlpy(terminated=[10])
    data = read("dump.h5", "task.accept=terminals")
    assert np.flatnonzero(data.terminals).tolist() == [10 * 19 + 19]
    with h5py.File("dump.h5", "a") as file:
        del file["rewards_3"]
    assert "no rewards_3" in refusal("inspect", *PENDULUM, "task.dataset=dump.h5")


def write_maniskill(without=()):
    with h5py.File("trajectory.h5", "w") as file:
        for number in range(12):
            seen = [*by_episode("observations")[number], by_episode("next_observations")[number, -1]]
            columns = {name: by_episode(name)[number] for name in ("actions", "rewards")}
            columns |= {name: np.zeros(LENGTH, bool) for name in ("terminated", "success")}
            columns |= {"obs": seen, "truncated": np.arange(LENGTH) >= 9, "fail": np.arange(LENGTH) == 4}
            for name in (columns | {"env_states/actors/cube": 0}).keys() - set(without):
                file[f"traj_{number}/{name}"] = columns.get(name, np.zeros((LENGTH + 1, 13)))


def test_maniskills_trajectories_are_one_episode_each_though_truncated_stays_on():
    write_maniskill()
    assert_holds(read("trajectory.h5"), slice(12))
    write_maniskill(without=["rewards"])
    assert "--record-rewards" in refusal("inspect", *PENDULUM, "task.dataset=trajectory.h5")


def buffer_arrays(envs=4, blank=0, scale=0.5):
    """Environment e has the episodes from 5e on."""
    columns = {name: by_episode(name) for name in ("observations", "next_observations", "actions", "rewards")}
    ends = np.tile(np.arange(LENGTH) == LENGTH - 1, (EPISODES, 1)).astype(np.float32)
    columns |= {"actions": scale * columns["actions"], "dones": ends, "timeouts": ends}
    stacked = {k: v.reshape(envs, -1, *v.shape[2:]).swapaxes(0, 1) for k, v in columns.items()}
    return {k: np.concatenate([v, np.zeros((blank, *v.shape[1:]), v.dtype)]) for k, v in stacked.items()}


@pytest.mark.parametrize(("envs", "blank", "scale"), [(4, 0, 0.5), (4, 150, 0.5), (1, 3, 0.5), (4, 0, 1)])
def test_a_buffers_arrays_with_scaled_or_plain_actions(envs, blank, scale):
    np.savez("buffer.npz", **buffer_arrays(envs, blank, scale))
    assert_holds(read("buffer.npz"))


def test_time_may_be_either_axis_but_is_never_guessed():
    columns = {name: values.swapaxes(0, 1) for name, values in buffer_arrays(scale=1).items()}
    np.savez("buffer.npz", **columns)
    assert_holds(read("buffer.npz"))
    del columns["next_observations"]
    np.savez("buffer.npz", **columns)
    assert "which of the two is time" in refusal("inspect", *PENDULUM, "task.dataset=buffer.npz")


class ReplayBuffer:
    def __init__(self, **state):
        vars(self).update(state, device=torch.device("cpu"), action_space=gym.spaces.Box(-2, 2, seed=0))


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("protocol", [4, 5])
@pytest.mark.parametrize("full", [False, True])
def test_the_pickled_buffer_is_read_in_its_order_and_nothing_in_it_runs(full, protocol):
    columns = buffer_arrays(blank=0 if full else 7)
    columns = {name: np.roll(values, 33 * full, 0) for name, values in columns.items()}
    buffer = ReplayBuffer(**columns, pos=33 if full else 100, full=full, extra=[Trap(), OrderedDict(a=1)])
    Path("buffer.pkl").write_bytes(pickle.dumps(buffer, protocol))
    assert_holds(read("buffer.pkl"))
    assert not Path("sprung").exists()


def write_zip(member, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(member, "")


def write_folder(member, path):
    (path / member).parent.mkdir(parents=True)
    (path / member).write_text("{}")


def holding(contents):
    return lambda path: path.write_bytes(contents)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("data.parquet", holding(b"PAR1" + bytes(99) + b"PAR1"), "Parquet"),
        ("data.hdf5", holding(b"PAR1" + bytes(99) + b"PAR1"), "Parquet"),
        ("data.csv", holding(b"obs,action\n1,2\n"), "CSV"),
        ("data.npy", lambda path: np.save(path, np.zeros(3)), "NumPy array"),
        ("data.pt", lambda path: torch.save({"actions": torch.zeros(3)}, path), "PyTorch"),
        ("data.pkl", holding(pickle.dumps({"actions": Trap()})), "pickle"),
        ("data.pkl", holding(pickle.dumps(ReplayBuffer())[:-9]), "cut off"),
        ("data.h5.gz", holding(gzip.compress(b"1")), "gzip"),
        ("data.h5", holding(b"version https://git-lfs"), "git lfs pull"),
        ("data.h5", holding(b""), "empty"),
        ("model.zip", functools.partial(write_zip, "policy.pth"), "Stable-Baselines3 model"),
        ("data.zip", functools.partial(write_zip, "data.h5"), "Unpack"),
        ("robot", functools.partial(write_folder, "meta/info.json"), "LeRobot"),
        ("many.npz", lambda path: np.savez(path, **{f"x{n}": 0 for n in range(999)}), "991 more"),
        ("both.npz", lambda path: np.savez(path, **{"actions": [0], "actions/x": [0]}), "both an array"),
    ],
)
def test_another_format_is_named_in_a_short_line(name, write, cause):
    write(Path(name))
    line = refusal("inspect", *PENDULUM, f"task.dataset={name}")
    assert cause in line and len(line) < 250 and not Path("sprung").exists()


@pytest.mark.parametrize("keys", [("actions", "actions/x"), ("actions/x", "actions")])
def test_arrays_in_memory_cant_be_a_group_as_well(keys):
    with pytest.raises(o2o.O2OError, match="actions is both an array and the group of actions/x"):
        o2o.inspect(*PENDULUM, data=dict.fromkeys(keys, np.zeros(3)))
