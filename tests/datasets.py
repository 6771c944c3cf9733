"""Writes small datasets with the specs and quirks of the published ones."""

import dataclasses
import json
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

from o2o.data.load import load_dataset
from o2o.tasks.environment import EnvRecipe
from tests.support import MADE_UP, typed_settings

MIRRORED = [[1, 1, 1, 1, 1], [1, 0, 0, "r", 1], [1, 0, 1, 1, 1], [1, 0, 0, "g", 1], [1, 1, 1, 1, 1]]


def spec_of(env_id, max_episode_steps=None, **kwargs):
    spec = gym.spec(env_id)
    limit = max_episode_steps or spec.max_episode_steps
    return dataclasses.replace(spec, max_episode_steps=limit, kwargs=spec.kwargs | kwargs)


def spaces_of(env_id):
    with EnvRecipe(id=env_id, max_episode_steps=1).make() as env:
        return env.observation_space, env.action_space


def _numbered(space, rows, first):
    """Row t of each part holds first + t. A maze's goal stays where it is."""
    if isinstance(space, gym.spaces.Dict):
        parts = {key: _numbered(space[key], rows, first) for key in reversed(list(space.spaces))}
        return parts | (
            {"desired_goal": np.full((rows, 2), first + 0.5)}
            if isinstance(parts.get("desired_goal"), np.ndarray)
            else {}
        )
    return np.multiply.outer(first + np.arange(rows), np.ones(space.shape)).astype(space.dtype)


def episode(env_id, rewards, first=0, terminated=False, **replaced):
    observation_space, action_space = spaces_of(env_id)
    steps = len(rewards)
    last = np.arange(steps) == steps - 1
    fields = {
        "observations": _numbered(observation_space, steps + 1, first),
        "actions": np.linspace(action_space.low, action_space.high, steps, dtype=np.float32),
        "rewards": np.array(rewards, dtype=float),
        "terminations": last & terminated,
        "truncations": last & (not terminated),
    }
    return EpisodeBuffer(infos={}, **fields | replaced)


def write_minari(
    episodes, spec, path="dataset", evaluation=None, data_format="hdf5", spaces=None, **metadata
):
    path = Path(path).resolve()
    path.mkdir(parents=True)
    storage = MinariStorage.new(path / "data", *spaces or spaces_of(spec.id), spec, data_format)
    storage.update_episodes(episodes)
    edit_metadata(path, **metadata, **({"eval_env_spec": evaluation.to_json()} if evaluation else {}))
    return path


def edit_metadata(path, spec=None, **entries):
    """Sets entries, or drops those given as None. `spec` holds entries of the collection spec."""
    file = path / "data" / "metadata.json"
    metadata = json.loads(file.read_text()) | entries
    if spec:
        metadata["env_spec"] = json.dumps(json.loads(metadata["env_spec"]) | spec)
    file.write_text(json.dumps({key: value for key, value in metadata.items() if value is not None}))


def write_flat(path="flat.hdf5", **columns):
    """Rows for Pendulum, where row t holds t in every observation."""
    rows = len(columns["rewards"])
    defaults = {
        "observations": np.arange(rows)[:, None] * np.ones(3),
        "actions": np.zeros((rows, 1)),
        "terminals": np.zeros(rows, bool),
    }
    with h5py.File(path, "w") as file:
        for name, values in (defaults | columns).items():
            file[name] = values
    return Path(path)


def load(path, *overrides, task="custom"):
    """As it is stored, since these rows were made up."""
    return checked(path, MADE_UP, *overrides, task=task)


def checked(path, *overrides, task="custom"):
    return load_dataset(typed_settings(f"task={task}", f"task.dataset={path}", *overrides).task, workers=1)
