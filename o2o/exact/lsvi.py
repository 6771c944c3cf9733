"""Optimistic least-squares value iteration: LSVI-UCB, UCBVI, and Li and Zhang's O2O-LSVI."""

from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from o2o.errors import O2OError
from o2o.exact.function_classes import FunctionClass, TabularClass
from o2o.exact.mdp import Episode, greedy
from o2o.validation import NonNegative, NumberOrInfinite, checked

Beta = Annotated[NumberOrInfinite, Field(ge=0)]


class Plan(NamedTuple):
    """Each is [T, H, S, A]."""

    q: np.ndarray  # what the learner is greedy on
    lower: np.ndarray
    upper: np.ndarray
    trusted: np.ndarray


class LSVIUCB:
    """Acts on the upper bound. The lower one is kept so that the radius can be checked."""

    @checked
    def __init__(self, *, function_class: FunctionClass, radius: NonNegative) -> None:
        self.trials = function_class.shape[0]
        self._class, self._radius = function_class, radius
        self._plan: Plan | None = None

    def observe(self, episode: Episode) -> None:
        self._class.add(episode)
        self._plan = None

    def policy(self, starts: np.ndarray) -> np.ndarray:
        return greedy(self.plan.q)

    @property
    def plan(self) -> Plan:
        """The values that the data so far gives."""
        if self._plan is None:
            self._plan = self._value_iteration()
        return self._plan

    def _value_iteration(self) -> Plan:
        trials, horizon, states, _ = shape = self._class.shape
        bonus = self._radius * self._class.widths() if self._radius else np.zeros(shape)  # 0 × ∞ is 0 here
        q, lower, upper, trusted = np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape, bool)
        value = lower_value = np.zeros((trials, states))
        for stage in reversed(range(horizon)):
            high = (self._class.regress(stage, value) + bonus[:, stage]).clip(0, horizon)
            low = (self._class.regress(stage, lower_value) - bonus[:, stage]).clip(0, horizon)
            lower[:, stage], upper[:, stage] = low, high
            q[:, stage], trusted[:, stage] = self._choose(stage, low, high)
            value, lower_value = q[:, stage].max(axis=-1), low.max(axis=-1)
        return Plan(q, lower, upper, trusted)

    def _choose(self, stage: int, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The stage's values, and which of them come from a reference."""
        return upper, np.zeros(upper.shape, bool)


class UCBVI(LSVIUCB):
    """Planning on the empirical model with the bonus radius/√N, which is tabular LSVI-UCB with no ridge."""

    def __init__(
        self, *, trials: int, shape: tuple[int, int, int], radius: float, pool_stages: bool = False
    ) -> None:
        table = TabularClass(trials=trials, shape=shape, ridge=0, pool_stages=pool_stages)
        super().__init__(function_class=table, radius=radius)


class O2OLSVI(LSVIUCB):
    """Takes the reference's value wherever the confidence interval lies within β/2 of it."""

    @checked
    def __init__(
        self, *, function_class: FunctionClass, radius: float, reference: np.ndarray, beta: Beta
    ) -> None:
        super().__init__(function_class=function_class, radius=radius)
        shape = function_class.shape
        if reference.shape not in (shape, shape[1:]) or not np.isfinite(reference).all():
            raise O2OError(f"The reference must be finite, of shape {shape[1:]} or {shape}.")
        self.reference, self.beta = np.broadcast_to(reference, shape), beta

    def _choose(self, stage: int, lower: np.ndarray, upper: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        reference = self.reference[:, stage]
        # Each end is checked on both sides, since too small a radius lets the ends cross.
        trusted = np.maximum(abs(lower - reference), abs(upper - reference)) <= self.beta / 2
        return np.where(trusted, reference, upper), trusted
