"""Holds an environment to Gymnasium's contract, and turns each breach into one line."""

import reprlib
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from o2o.errors import O2OError

RESET = "Gymnasium's is reset(self, *, seed=None, options=None), and returns (observation, info)."
STEP = "Gymnasium's step returns five values: observation, reward, terminated, truncated and info."


def as_number(value: Any) -> float | None:
    """A scalar or a one-element array, whatever its library. None for anything else."""
    if isinstance(value, bool | int | float):
        return float(value)
    try:
        array = np.asarray(value.tolist() if hasattr(value, "tolist") else value)
    except (TypeError, ValueError):
        return None
    return float(array.item()) if array.size == 1 and array.dtype.kind in "biuf" else None


def as_flag(value: Any) -> bool | None:
    """None unless it is a boolean or exactly 0 or 1: Python would call a dict or 0.1 true."""
    number = as_number(value)
    return bool(number) if number in (0, 1) else None


def describe_error(error: BaseException) -> str:
    """With the place that raised it, since there will be no traceback."""
    while error.__cause__ is not None and _is_from_gymnasium(error):  # `gym.make` raises it anew
        error = error.__cause__
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = "" if _is_from_gymnasium(error) else f" ({Path(frame.filename).name}, line {frame.lineno})"
    return f"{type(error).__name__}: {error}".rstrip(":. ") + place


def _is_from_gymnasium(error: BaseException) -> bool:
    frames = traceback.extract_tb(error.__traceback__)
    return Path(frames[-1].filename).is_relative_to(Path(gym.__file__).parent)


class Checked(gym.Wrapper):
    """Gives a float reward and boolean ends. Observations and success are the task's to check."""

    def __init__(self, env: gym.Env, name: str) -> None:
        super().__init__(env)
        self._name = name

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        result = self._call("reset", lambda: self.env.reset(seed=seed, options=options), RESET)
        if not (isinstance(result, tuple | list) and len(result) == 2 and isinstance(result[1], Mapping)):
            raise O2OError(f"The reset of {self._name} returns {reprlib.repr(result)}. {RESET}")
        return result[0], result[1]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Any]:
        # A copy, since some environments scale or clip it in place.
        result = self._call("step", lambda: self.env.step(np.array(action)), STEP)
        if not (isinstance(result, tuple | list) and len(result) == 5):
            raise O2OError(f"The step of {self._name} returns {reprlib.repr(result)}. {STEP}")
        observation, *given, info = result
        reward, terminated, truncated = as_number(given[0]), as_flag(given[1]), as_flag(given[2])
        if reward is None:
            raise self._returns("the reward", given[0], "one number")
        if terminated is None:
            raise self._returns("terminated", given[1], "a boolean")
        if truncated is None:
            raise self._returns("truncated", given[2], "a boolean")
        if not isinstance(info, Mapping):
            raise self._returns("info", info, "a dict")
        return observation, reward, terminated, truncated, info

    def close(self) -> None:
        self._call("close", self.env.close)

    def _returns(self, what: str, value: Any, wanted: str) -> O2OError:
        return O2OError(f"The step of {self._name} returns {reprlib.repr(value)} as {what}, not {wanted}.")

    def _call(self, method: str, call: Callable[[], Any], signature: str = "") -> Any:
        try:
            return call()
        except (Exception, SystemExit) as error:
            # Gymnasium's own wrappers are the first to trip over another signature.
            hint = f" {signature}" * (isinstance(error, TypeError | ValueError) and _is_from_gymnasium(error))
            raise O2OError(f"The {method} of {self._name} fails: {describe_error(error)}.{hint}") from error
