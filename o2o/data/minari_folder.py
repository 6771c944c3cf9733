"""Reads a Minari dataset without `minari.load_dataset`, which may call functions that the metadata names."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

import gymnasium as gym
import h5py
import numpy as np
from minari.dataset._storages import get_minari_storage
from minari.serialization import deserialize_space

from o2o.data.source import NO_SEED, Description, Episode, StoredSpec, as_column, open_hdf5, read_floats
from o2o.errors import O2OError
from o2o.tasks.success import SUCCESS_KEYS
from o2o.tasks.task import Task
from o2o.validation import Count, check

Format = Literal["hdf5", "arrow", "parquet"]
FIELDS = ("observations", "actions", "rewards", "terminations")
MOST_SEEDS = 8  # episodes whose seed is read, to play them again


class MinariFolder:
    def __init__(self, path: Path) -> None:
        """`path` is the folder that holds `metadata.json`."""
        self.path = path
        self.doubts: list[str] = []
        file = path / "metadata.json"
        try:
            metadata = json.loads(file.read_bytes())
            self._format = check(f"data_format in {file}", metadata.get("data_format", "hdf5"), Format)
            self._episode_count = check(f"total_episodes in {file}", metadata["total_episodes"], Count)
            self.description = _describe(metadata, file)
        except KeyError as error:
            raise O2OError(f"{file} lacks the entry {error}.") from error
        except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
            raise O2OError(f"{file} is not valid Minari metadata: {error}") from error

    def files(self) -> list[Path]:
        return sorted(path for path in self.path.rglob("*") if path.is_file())

    def episodes(self, task: Task) -> Iterator[Episode]:
        with self._open_hdf5() if self._format == "hdf5" else self._open_arrow(task) as read:
            for index in range(self._episode_count):
                name = f"episode {index}"
                try:
                    yield _align(name, read(index), task)._replace(place=(index, 0))
                except O2OError as error:
                    raise O2OError(f"In {name} of {self.path}, {error}.") from error
                except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
                    raise O2OError(
                        f"Can't read {name} of {self.path}; it is damaged or missing: {error}"
                    ) from error

    def _check_episode_count(self, found: int) -> None:
        if found != self._episode_count:
            raise O2OError(
                f"{self.path} holds {found} episodes, and its metadata says {self._episode_count}."
            )

    @contextmanager
    def _open_hdf5(self) -> Iterator[Callable[[int], dict[str, Any]]]:
        with open_hdf5(self.path / "main_data.hdf5") as file:
            self._check_episode_count(len(file))

            def read(index: int) -> dict[str, Any]:
                # Minari's own reader also decodes `infos`, which takes most of its time.
                group = file[f"episode_{index}"]
                recorded = {key: group[f"infos/{key}"][()] for key in SUCCESS_KEYS if _has_flags(group, key)}
                seed = group.attrs.get("seed") if index < MOST_SEEDS else None
                return {name: read_floats(group[name]) for name in FIELDS} | {"infos": recorded, "seed": seed}

            yield read

    @contextmanager
    def _open_arrow(self, task: Task) -> Iterator[Callable[[int], dict[str, Any]]]:
        self._check_episode_count(sum(path.name.isdigit() for path in self.path.iterdir()))
        spaces: list[gym.Space | None] = [self.description.observation_space, self.description.action_space]
        if any(space is None for space in spaces):
            with task.env.make() as env:
                spaces = [env.observation_space, env.action_space]
        storage = get_minari_storage(self._format)(self.path, *spaces)

        def read(index: int) -> dict[str, Any]:
            if not any(self.path.glob(f"{index}/*.{self._format}")):
                raise O2OError(f"the {self._format} file is missing")
            episode = next(iter(storage.get_episodes([index])))
            # These formats pad every column to the observations' length, which hides a missing observation.
            metadata = next(iter(storage.get_episode_metadata([index])))
            if (steps := metadata["total_steps"]) != len(episode["rewards"]):
                raise O2OError(_misaligned(steps, len(episode["rewards"]) + 1))
            return episode | {"seed": metadata.get("seed") if index < MOST_SEEDS else None}

        yield read


def _has_flags(group: h5py.Group, key: str) -> bool:
    return isinstance(group.get(f"infos/{key}"), h5py.Dataset)


def _misaligned(actions: int, observations: int) -> str:
    return f"there are {actions} actions and {observations} observations, where {actions + 1} are needed"


def _align(name: str, stored: dict[str, Any], task: Task) -> Episode:
    observations = task.observation.flatten(stored["observations"])
    actions = np.asarray(stored["actions"], dtype=np.float32)
    if len(observations) != len(actions) + 1:
        raise O2OError(_misaligned(len(actions), len(observations)))
    rewards = as_column("rewards", np.asarray(stored["rewards"], dtype=np.float32))
    terminations = as_column("terminations", np.asarray(stored["terminations"], dtype=np.float32))
    episode = Episode(name, observations[:-1], observations[1:], actions, rewards, terminations, {})
    flags = [
        flag for key in SUCCESS_KEYS if isinstance(flag := (stored.get("infos") or {}).get(key), np.ndarray)
    ]
    seed = int(stored["seed"]) if isinstance(stored["seed"], Integral) else NO_SEED
    if flags:
        succeeded = flags[0].ravel() == 1
        episode = episode._replace(success=bool(succeeded.any()), final_success=bool(succeeded[-1:].any()))
    return episode._replace(seed=seed)


def _stored_spec(text: str | None) -> StoredSpec | None:
    if text is None:
        return None
    spec = json.loads(text)
    limit = spec.get("max_episode_steps")
    return StoredSpec(
        id=str(spec["id"]),
        kwargs={key: value for key, value in (spec.get("kwargs") or {}).items() if key != "render_mode"},
        max_episode_steps=None if limit is None else int(limit),  # old copies hold a float
        wrappers=[str(wrapper["name"]) for wrapper in spec.get("additional_wrappers") or []],
    )


def _describe(metadata: dict[str, Any], file: Path) -> Description:
    observation_space, action_space = (
        deserialize_space(metadata[key]) if metadata.get(key) else None
        for key in ("observation_space", "action_space")
    )
    references = [metadata.get("ref_min_score"), metadata.get("ref_max_score")]
    return Description(
        most_transitions=check(f"total_steps in {file}", metadata["total_steps"], Count),
        collection_env=_stored_spec(metadata.get("env_spec")),
        evaluation_env=_stored_spec(metadata.get("eval_env_spec")),
        observation_space=observation_space,
        action_space=action_space,
        reference_returns=None if None in references else np.array(references, dtype=float).tolist(),
    )
