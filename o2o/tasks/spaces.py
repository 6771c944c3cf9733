"""From an environment's observations and actions to the flat vectors that agents see."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from o2o.errors import O2OError

MAZE_ORDER = ("achieved_goal", "observation", "desired_goal")


def is_image(shape: Sequence[int], dtype: Any) -> bool:
    return len(shape) > 2 or (len(shape) == 2 and dtype == np.uint8)


def _leaves(space: gym.Space, path: str = "") -> Iterator[tuple[str, list[int]]]:
    if isinstance(space, gym.spaces.Dict):
        for key in sorted(space.spaces):
            yield from _leaves(space[key], f"{path}/{key}".lstrip("/"))
        return
    name = f"The observation {path}".strip()
    if not isinstance(space, gym.spaces.Box):
        raise O2OError(
            f"{name} is a {type(space).__name__}; only Box spaces and dicts of them are supported."
        )
    if is_image(space.shape, space.dtype):
        raise O2OError(f"{name} is an image of shape {space.shape}; images are not supported.")
    yield path, list(space.shape)


@dataclass(frozen=True)
class ObservationLayout:
    """The parts' names and shapes, in order. Nested keys are joined by `/`; a bare array has the name ''."""

    parts: dict[str, list[int]]

    @classmethod
    def of(cls, space: gym.Space, *, maze: bool = False) -> "ObservationLayout":
        parts = dict(_leaves(space))
        return cls({name: parts[name] for name in MAZE_ORDER} if maze else parts)

    @property
    def size(self) -> int:
        return sum(math.prod(shape) for shape in self.parts.values())

    def columns(self, name: str) -> slice:
        start = 0
        for part, shape in self.parts.items():
            if part == name:
                return slice(start, start + math.prod(shape))
            start += math.prod(shape)
        raise KeyError(name)

    def indices(self, name: str) -> range:
        """Empty if there is no such part."""
        return range(self.size)[self.columns(name)] if name in self.parts else range(0)

    def flatten(self, observation: Any) -> NDArray[np.float32]:
        """Concatenates by name, so that the order of a dict's keys never matters. Leading axes are kept."""
        flat = []
        for name, shape in self.parts.items():
            part = observation
            for key in filter(None, name.split("/")):
                if not isinstance(part, Mapping) or key not in part:
                    raise O2OError(f"the observations lack {name}, which the task has")
                part = part[key]
            if isinstance(part, Mapping):
                raise O2OError(f"the observations have parts {', '.join(part)} where the task has one")
            part = np.asarray(part, dtype=np.float32)
            leading = part.shape[: part.ndim - len(shape)]
            if part.shape != (*leading, *shape):
                label = f"observations {name}".strip()
                raise O2OError(f"the {label} have shape {part.shape}, but the task's have {tuple(shape)}")
            flat.append(part.reshape(*leading, math.prod(shape)))
        if len({part.shape[:-1] for part in flat}) > 1:
            raise O2OError("the parts of the observations differ in length")
        return np.concatenate(flat, axis=-1)

    def __str__(self) -> str:
        return ", ".join(f"{name} {tuple(shape)}".strip() for name, shape in self.parts.items())


@dataclass(frozen=True)
class ActionBounds:
    """Agents act in [−1, 1]; the environment and its data keep their own bounds."""

    low: list[float]
    high: list[float]

    @classmethod
    def of(cls, space: gym.Space) -> "ActionBounds":
        if not isinstance(space, gym.spaces.Box) or not np.issubdtype(space.dtype, np.floating):
            raise O2OError(f"The actions are {space}; discrete actions are not supported, only a float Box.")
        if len(space.shape) != 1 or not space.is_bounded() or (space.low >= space.high).any():
            raise O2OError(f"The actions are {space}; they must be a vector with finite, distinct bounds.")
        return cls(space.low.tolist(), space.high.tolist())

    @property
    def size(self) -> int:
        return len(self.low)

    def _centre_and_radius(self) -> tuple[NDArray, NDArray]:
        low, high = np.array(self.low), np.array(self.high)
        return (high + low) / 2, (high - low) / 2

    def to_unit(self, action: NDArray) -> NDArray[np.float32]:
        centre, radius = self._centre_and_radius()
        return ((action - centre) / radius).astype(np.float32)

    def from_unit(self, action: NDArray) -> NDArray[np.float32]:
        centre, radius = self._centre_and_radius()
        low, high = self.in_float32
        return (centre + radius * action).astype(np.float32).clip(low, high)

    @property
    def in_float32(self) -> NDArray[np.float32]:
        """The low and the high bounds, rounded inwards, so that a float64 space holds them too."""
        return _rounded_inwards(tuple(self.low), tuple(self.high))

    def in_16_bits(self) -> NDArray[np.float32]:
        """The bounds as float16 and bfloat16 store them, which may lie just outside."""
        bounds = np.array([self.low, self.high], np.float32)
        brain = ((bounds.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)
        return np.concatenate([bounds.clip(-6e4, 6e4).astype(np.float16), brain])


@functools.cache  # every step of an environment asks
def _rounded_inwards(low: tuple[float, ...], high: tuple[float, ...]) -> NDArray[np.float32]:
    nearest = np.array([low, high], np.float32)
    is_outside = [nearest[0] < np.array(low), nearest[1] > np.array(high)]
    return np.where(is_outside, np.nextafter(nearest, nearest[::-1]), nearest)
