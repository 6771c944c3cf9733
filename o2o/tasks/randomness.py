"""Makes an episode follow from its seed, whichever generator its environment draws from."""

import copy
import random
import sys
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator

from o2o.common.seeds import derive_seed


class GlobalGenerators:
    """Private streams that stand in for the global ones of NumPy, `random` and PyTorch within a `with`."""

    def __init__(self, seed: int) -> None:
        self._numpy: Any = np.random.MT19937(derive_seed(seed, "numpy"))
        self._python = random.Random(derive_seed(seed, "python")).getstate()
        self._torch = sys.modules.get("torch")  # the commands that only read data never load it
        if self._torch:
            self._torch_state = self._torch.Generator().manual_seed(derive_seed(seed, "torch")).get_state()

    def _swap(self) -> None:
        numpy, python = get_bit_generator(), random.getstate()
        set_bit_generator(self._numpy)  # many times faster than setting its state
        random.setstate(self._python)
        self._numpy, self._python = numpy, python
        if self._torch:
            state = self._torch.get_rng_state()
            self._torch.set_rng_state(self._torch_state)
            self._torch_state = state

    def __enter__(self) -> None:
        self._callers: Any = np.random.get_state(legacy=False)
        self._swap()

    def __exit__(self, *_: object) -> None:
        self._swap()
        if self._callers["has_gauss"]:  # normals come in pairs, and a swap drops the spare one
            np.random.set_state(self._callers)


def _nested_envs(env: gym.Env, seen: set[int]) -> Iterator[gym.Env]:
    seen.add(id(env))
    yield env
    for value in list(vars(env).values()):
        if isinstance(value, gym.Env) and id(value) not in seen:
            yield from _nested_envs(value, seen)


def _own_spaces(env: gym.Env) -> None:
    """A space has a generator, so instances must not share one through their class or module."""
    of_classes = {name: value for cls in reversed(type(env).__mro__) for name, value in vars(cls).items()}
    for name, value in (of_classes | vars(env)).items():
        if isinstance(value, gym.Space):
            vars(env)[name] = copy.deepcopy(value)


def _seed_attributes(env: gym.Env, seed: int) -> None:
    """Spaces and NumPy generators, `np_random` among them, for a reset that doesn't seed them itself."""
    if not isinstance(env, gym.Wrapper) and vars(env).get("_np_random") is None:
        vars(env)["_np_random"] = np.random.default_rng()
    for name, value in list(vars(env).items()):
        if isinstance(value, gym.Space):
            value.seed(derive_seed(seed, name))
        elif isinstance(value, np.random.Generator):
            vars(env)[name] = np.random.default_rng(derive_seed(seed, name))


class Seeded(gym.Wrapper):
    """Always on, since no trial can rule out a rare draw."""

    def __init__(self, env: gym.Env, generators: GlobalGenerators) -> None:
        super().__init__(env)
        self._generators = generators
        for inner in _nested_envs(env, set()):
            _own_spaces(inner)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        if seed is not None:
            self._generators = GlobalGenerators(seed)
            for index, inner in enumerate(_nested_envs(self.env, set())):
                _seed_attributes(inner, derive_seed(seed, "attributes", index))
        with self._generators:
            return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, Any]:
        with self._generators:
            return self.env.step(action)

    def close(self) -> None:
        with self._generators:
            self.env.close()
