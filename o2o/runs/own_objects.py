"""Objects as text that is the same in every process.

What a module defines goes by its name. A script or a notebook also holds much that a run never uses,
such as the seed that it asks for, so what is defined there goes by its code and the values that this reads.
"""

import argparse
import dataclasses
import enum
import functools
import inspect
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
import torch
import xxhash

from o2o.runs.code import digest
from o2o.runs.own_modules import (
    SCRIPTS,
    attribute_at,
    code_digest,
    instructions,
    is_library,
    module_digests,
    with_inner,
)

LONGEST_ARRAY = 16  # that is spelt out
MODEL_FILES = (".xml", ".urdf", ".yaml", ".yml", ".toml")
WRITES = ("COPY", "STORE_ATTR", "STORE_SUBSCR")  # COPY begins `x[key] += 1`
MUTATORS = ("append", "extend", "add", "update", "setdefault", "pop", "clear")


def is_seed(name: object) -> bool:
    """A run seeds every episode itself, and runs that differ by seed belong together."""
    return str(name).lower() == "seed"


def name_of(value: Any) -> str:
    return f"{value.__module__}.{value.__qualname__}"


def _is_importable(value: Any) -> bool:
    module = sys.modules.get(value.__module__)
    if value.__module__ in SCRIPTS or getattr(module, "__spec__", None) is None:
        return False
    return attribute_at(module, value.__qualname__) is value


def _narrowed(name: str, value: Any, following: list[tuple[str, Any]]) -> tuple[Any, Any, bool]:
    """Of `args.g` or `config["g"]`, only that part. Gives its last name, and whether the code changes it."""
    (operation, key), (after, _) = [*following, ("", ""), ("", "")][:2]
    if isinstance(value, ModuleType | type):
        return name, value, False
    if operation in WRITES or (after in WRITES and operation != "LOAD_ATTR"):
        return name, value, True
    if operation == "LOAD_ATTR" and key in MUTATORS and isinstance(value, list | dict | set | deque):
        return name, value, True
    with suppress(Exception):
        if operation == "LOAD_ATTR":
            return _narrowed(key, getattr(value, key), following[1:])
        if (operation, after) == ("LOAD_CONST", "BINARY_SUBSCR") and key in value.keys():  # noqa: SIM118
            return _narrowed(key, value[key], following[2:])
    return name, value, False


class Describer:
    def __init__(self, skipped: Iterable[object] = ()) -> None:
        self.modules: set[str] = set()  # that the descriptions lean on
        self._open = set(map(id, skipped))
        self._definitions: dict[Any, str] = {}

    def __call__(self, value: Any) -> str:
        if isinstance(value, str | os.PathLike):
            return self._text(os.fsdecode(value))
        if isinstance(value, np.generic):
            value = value.tolist()
        if value is None or isinstance(value, int | float | complex | bytes | range | slice | enum.Enum):
            return repr(value).removesuffix(".0")
        if id(value) in self._open:
            return "..."
        self._open.add(id(value))
        try:
            return self._compound(value)
        finally:
            self._open.remove(id(value))

    def _text(self, text: str) -> str:
        """A path goes by its last name, and that of a simulator's model by its content too."""
        name = Path(text).name if Path(text).is_absolute() else text
        if text.endswith(MODEL_FILES):
            with suppress(OSError):
                return f"{name}@{xxhash.xxh3_64_hexdigest(Path(text).read_bytes())[:8]}"
        return name

    def _compound(self, value: Any) -> str:
        if isinstance(value, torch.Tensor):
            value = value.detach().cpu().double().numpy()
        if isinstance(value, np.ndarray):
            if value.size <= LONGEST_ARRAY or value.dtype == object:
                return self(value.tolist())
            return f"array{list(value.shape)}@{xxhash.xxh3_64_hexdigest(value.tobytes())}"
        if isinstance(value, gym.Space):
            return repr(value)
        if isinstance(value, Mapping):
            return "{" + ",".join(sorted(f"{self(key)}:{self(value[key])}" for key in value)) + "}"
        if isinstance(value, list | tuple | deque | set | frozenset):
            texts = list(map(self, value))
            return f"[{','.join(sorted(texts) if isinstance(value, set | frozenset) else texts)}]"
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
            return value.__name__
        if isinstance(value, type | FunctionType):
            if value not in self._definitions:
                self._definitions[value] = self._definition(value)
            return self._definitions[value]
        return self.other(value)

    def other(self, value: Any) -> str:
        if isinstance(value, functools.partial):
            keywords = {name: each for name, each in value.keywords.items() if not is_seed(name)}
            return self([value.func, value.args, keywords])
        if inspect.ismethod(value):
            return self([value.__func__, value.__self__])
        if inspect.isbuiltin(value):
            return self([value.__name__, value.__self__])
        if isinstance(value, np.ufunc | np.dtype | torch.dtype):
            return str(value)
        for inner in ("fget", "func", "__wrapped__"):  # properties and decorators
            if inspect.getattr_static(value, inner, None) is not None and is_library(type(value).__module__):
                return self(getattr(value, inner))
        is_record = isinstance(value, SimpleNamespace | argparse.Namespace | torch.nn.Module)
        if is_record or dataclasses.is_dataclass(value) or not is_library(type(value).__module__):
            state = object.__getstate__(value)  # its __dict__, and any slots
            return self([type(value), state])
        return name_of(type(value))

    def _definition(self, value: Any) -> str:
        if _is_importable(value):
            self.modules.add(value.__module__)
            return name_of(value)
        if isinstance(value, type):
            if value.__module__ != "builtins" and is_library(value.__module__):
                return name_of(value)
            members = {
                k: v for k, v in vars(value).items() if not k.startswith("__") or inspect.isfunction(v)
            }
            return f"{value.__name__}@{digest(self([value.__bases__, members]))}"
        cells = {}
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # it is still empty
                cells[name] = cell.cell_contents
        home = value.__globals__.get("__name__", "")
        if is_library(home):  # such as a decorator's wrapper
            return self([home, getattr(value, "__wrapped__", None) or [value.__qualname__, cells]])
        signature = inspect.signature(value, follow_wrapped=False).parameters.values()
        defaults = {each.name: each.default for each in signature if not is_seed(each.name)}
        read = list(self._read_by(value.__code__, value.__globals__, cells))
        return f"function@{digest([code_digest(value.__code__), self([defaults, read])])}"

    def _read_by(self, code: CodeType, globals_: dict[str, Any], cells: dict[str, Any]) -> Iterator[Any]:
        """The values from outside a function that it reads. One that it changes is a tally, and no code."""
        scopes = {"LOAD_GLOBAL": globals_, "LOAD_NAME": globals_, "LOAD_DEREF": cells}
        uses, changed, imported = [], set(), ""
        for steps in map(instructions, with_inner(code)):
            for index, (operation, name) in enumerate(steps):
                if operation in ("IMPORT_NAME", "IMPORT_FROM"):
                    imported = name if operation == "IMPORT_NAME" else imported
                    self.modules.add(name if operation == "IMPORT_NAME" else f"{imported}.{name}")
                elif operation in ("STORE_GLOBAL", "STORE_DEREF"):
                    changed.add(name)
                elif operation in scopes and name in scopes[operation]:
                    last, value, is_changed = _narrowed(name, scopes[operation][name], steps[index + 1 :])
                    changed |= {last} if is_changed else set()
                    uses.append((name, last, value))
        return (value for name, last, value in uses if changed.isdisjoint((name, last)) and not is_seed(last))

    def own_code(self, roots: Mapping[str, Any], defining: Iterable[Any]) -> dict[str, str]:
        """Digests of the `roots`, and of the user's modules behind all that has been described.

        An installed package counts too, if it holds one of the `defining` classes and functions.
        """
        texts = {name: self(root) for name, root in roots.items()}
        holders = {str(each.__module__).partition(".")[0] for each in defining}
        digests = {name: digest(text) for name, text in texts.items() if text != name}
        return dict(sorted((digests | module_digests(self.modules, holders)).items()))
