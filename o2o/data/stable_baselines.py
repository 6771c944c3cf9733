"""Stable-Baselines3's replay buffer: its pickle, read without running any of it, and its scaled actions."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from o2o.data.tables import Table
from o2o.errors import O2OError
from o2o.tasks.spaces import ActionBounds

COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class _Inert(dict):
    """Stands in for every class and function that the pickle names, and only keeps what it is given."""

    origin = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any, **_: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def extend(self, items: Any) -> None:
        """For a pickled deque, which nothing reads."""


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("Inert", (_Inert,), {"origin": f"{module}.{name}"})


def _as_array(value: _Inert) -> NDArray:
    """NumPy has two ways to pickle one. Neither makes objects here, since `frombuffer` refuses to."""
    if value.origin.endswith("._frombuffer"):
        data, kind, shape, order = value.arguments
    else:
        _, shape, kind, is_fortran, data = value.state
        order = "F" if is_fortran else "C"
    return np.frombuffer(data, np.dtype(kind.state[1] + kind.arguments[0])).reshape(shape, order=order)


@contextmanager
def open_pickled_buffer(path: Path) -> Iterator[Table]:
    try:
        with path.open("rb") as file:
            buffer = _Unpickler(file).load()
        is_buffer = isinstance(buffer, _Inert) and isinstance(buffer.state, dict)
        state = buffer.state if is_buffer and buffer.origin.endswith("ReplayBuffer") else {}
        table = {name: _arrays(state[name]) for name in COLUMNS if state.get(name) is not None}
        table |= {name: np.array(int(state[name])) for name in ("pos", "full") if state}
    except Exception as error:  # a pickle can fail in any way
        raise O2OError(
            f"{path} is a pickle that is cut off, or that can't be read without running it."
        ) from error
    if not table:
        raise O2OError(
            f"{path} is a pickle, and only Stable-Baselines3's replay buffer is read from one. "
            "Save its arrays with numpy.savez."
        )
    yield table


def _arrays(value: Any) -> Any:
    is_group = not isinstance(value, _Inert) or value.origin == "collections.OrderedDict"
    return {name: _arrays(part) for name, part in value.items()} if is_group else _as_array(value)


def has_scaled_actions(file: Table, bounds: ActionBounds) -> bool:
    """Its learners store actions in [−1, 1] whatever the bounds, but a buffer filled by hand may not."""
    if not {"actions", "dones", "timeouts"} <= file.keys() or getattr(file["actions"], "ndim", 0) != 3:
        return False
    actions, low, high = file["actions"][()], np.array(bounds.low), np.array(bounds.high)
    if actions.shape[-1] != bounds.size or np.abs(actions).max(initial=0) > 1 + 1e-6:
        return False
    is_no_wider = (low >= -1).all() and (high <= 1).all()
    written = actions[actions.any(-1)]
    return not (is_no_wider and ((written >= low - 1e-6) & (written <= high + 1e-6)).all())
