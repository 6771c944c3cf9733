"""Small files in D4RL's layout: an ant that flails, and a goal that was labelled afterwards."""

import functools
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np

from o2o.d4rl.ant_maze import centre_of

UMAZE = "antmaze-umaze-v2"
LENGTH = 21  # rows in a trajectory
PAID = [5, 6, 7, 12, 20]  # rows of the first one, which lies in the goal's cell


@functools.cache
def _recorded(name, cells, gear, softness):
    env, generator = gym.make(f"o2o.d4rl:{name}").unwrapped, np.random.default_rng(0)
    env.model.actuator_gear[:, 0] = gear
    env.model.geom_solref[:, 0] *= softness
    observations, actions = [], generator.uniform(-1, 1, (len(cells) + 1, LENGTH, 8))
    for seed, cell in enumerate([env.goal_cell, *cells]):
        observation, _ = env.reset(seed=seed, options={"reset_cell": cell})
        for action in actions[seed]:
            observations.append(observation)
            observation = env.step(action)[0]
    assert np.abs(observations[0][:2] - centre_of(env.goal_cell)).max() < 0.2
    return np.float32(observations), np.float32(actions.reshape(-1, 8))


def d4rl_columns(name=UMAZE, cells=((1, 1), (1, 2)) * 3, gear=30, softness=1):
    observations, actions = _recorded(name, cells, gear, softness)
    rows = np.arange(len(actions))
    return {
        "observations": observations.copy(),
        "actions": actions.copy(),
        "rewards": np.isin(rows, PAID).astype(np.float32),
        "terminals": np.isin(rows, PAID),
        "timeouts": rows % LENGTH == LENGTH - 1,
        "infos/goal": np.zeros((len(rows), 2)),
        "infos/qpos": observations[:, :15],
    }


def write_d4rl(path="data.hdf5", columns=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, values in (columns or d4rl_columns()).items():
            file.create_dataset(name, data=values, compression="gzip")
    return Path(path)
