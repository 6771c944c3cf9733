"""A function class small enough to list, which is what GOLF's confidence set needs."""

import math
from collections.abc import Sequence

import numpy as np

from o2o.errors import O2OError
from o2o.exact.mdp import ROUNDING
from o2o.validation import Count, check, checked


def check_enumerable(what: str, numbers: int, limit: int) -> None:
    if numbers > check("enumeration_limit", limit, Count):
        size = f"{numbers:,}" if numbers < 10**15 else f"about 10^{math.log10(numbers):.0f}"
        raise O2OError(
            f"The function class is too large to enumerate: {what} would hold {size} numbers, and "
            f"enumeration_limit is {limit:,}. Make the problem smaller, or raise the limit."
        )


def _distinct(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The tables that differ by more than rounding, and where among them each table went."""
    digits = np.rint(tables.reshape(len(tables), -1) / ROUNDING).astype(">i8", order="C")
    keys = digits.view(f"V{digits[0].nbytes}").ravel()  # bytes sort far faster than rows of numbers
    _, first, index = np.unique(keys, return_index=True, return_inverse=True)
    return tables[first], index


class EnumerableClass:
    """The product F₁ × … × F_H of a list of candidate tables [N_h, S, A] for each stage."""

    def __init__(self, candidates: Sequence[np.ndarray]) -> None:
        pairs = {stage.shape[1:] for stage in candidates}
        if len(pairs) != 1 or not all(stage.ndim == 3 and len(stage) for stage in candidates):
            raise O2OError("A class needs one or more candidates for each stage, as arrays [N, S, A].")
        self.candidates = [np.asarray(stage, dtype=float) for stage in candidates]
        # A loss sees the next stage only through max_a f', and far fewer of those are distinct.
        values, self.value_index = zip(
            *(_distinct(stage.max(axis=2)) for stage in self.candidates), strict=True
        )
        self.next_values = [*values[1:], np.zeros((1, candidates[0].shape[1]))]

    @property
    def size(self) -> int:
        return math.prod(len(stage) for stage in self.candidates)

    def find(self, q: np.ndarray) -> list[int]:
        """The candidate at each stage that makes up `q` [H, S, A]."""
        errors = [
            abs(stage - table).max(axis=(1, 2)) for stage, table in zip(self.candidates, q, strict=True)
        ]
        if max(error.min() for error in errors) > len(q) * ROUNDING:
            raise O2OError("The function is not a member of the class.")
        return [int(error.argmin()) for error in errors]


@checked
def backup_class(
    *, rewards: np.ndarray, transitions: np.ndarray, horizon: Count, enumeration_limit: int
) -> EnumerableClass:
    """Every backup of the next stage's candidates through each of M models.

    `rewards` is [M, S, A] and `transitions` [M, S, A, S].
    If each stage of the true MDP is among the models, the class holds Q* and is Bellman complete.
    """
    stages: list[np.ndarray] = []
    values = np.zeros((1, rewards.shape[1]))
    for _ in range(horizon):
        check_enumerable("one stage's candidates", len(values) * rewards.size, enumeration_limit)
        backups = rewards + np.einsum("msan,vn->vmsa", transitions, values)
        stages.insert(0, _distinct(backups.reshape(-1, *rewards.shape[1:]))[0])
        values = _distinct(stages[0].max(axis=2))[0]
    return EnumerableClass(stages)
