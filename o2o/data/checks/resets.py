"""Finds resets that pose as steps, from the data's own step sizes and from where episodes start."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from o2o.data.steps import Steps

SAMPLE = 20_000  # rows that the usual step is learned from
BLOCK = 50_000
SURPRISING = 6.0  # times the upper quartile of a feature's prediction errors
TOO_FAR = 1.5  # times the ninth decile of its steps
TIGHT = 0.02  # a region that fewer than this share of ordinary steps enter


@dataclass(frozen=True)
class Region:
    """A box around some observations, with room for others like them."""

    low: NDArray
    high: NDArray

    @classmethod
    def around(cls, points: NDArray, spread: NDArray) -> "Region":
        low, high = points.min(0), points.max(0)
        margin = 0.5 * (high - low) + 1e-3 * (spread + np.abs(high)) + 1e-6  # float16 rounds that much
        return cls(low - margin, high + margin)

    def holds(self, points: NDArray) -> NDArray[np.bool_]:
        return np.asarray(((points >= self.low) & (points <= self.high)).all(-1))


@dataclass(frozen=True)
class Suspects:
    certain: NDArray[np.int64]  # they land where hardly anything but a reset does
    likely: NDArray[np.int64]  # further than any step goes, to where a reset could lead
    ranked: NDArray[np.int64]  # every surprising row that lands at a start, the most surprising first
    strangest: NDArray[np.int64]  # the surprising rows that land elsewhere, likewise


class _StepModel:
    """Predicts a step linearly, in the features that move at most steps. A goal or a switch is not one."""

    def __init__(self, steps: Steps, rows: NDArray) -> None:
        self._steps = steps
        before = steps.observations[rows].astype(float)
        change = steps.next_observations[rows] - before
        self.spread, self._centre = before.std(0), before.mean(0).astype(np.float32)
        self.features = np.flatnonzero((change != 0).mean(0) > 0.5)
        change, inputs = change[:, self.features], self._inputs(rows).astype(float)
        self.span = np.ptp(before[:, self.features], axis=0)
        self._weights = np.zeros((inputs.shape[1], len(self.features)), np.float32)
        floor = 0.01 * self.spread[self.features] + 1e-9

        def usual(errors: NDArray) -> NDArray:
            return np.maximum(SURPRISING * np.quantile(np.abs(errors), 0.75, axis=0), floor)

        errors = change
        for _ in range(3 if len(rows) >= 10 * inputs.shape[1] and len(self.features) else 0):
            badness = (np.abs(errors) / usual(errors)).max(1)
            calm = badness <= np.quantile(badness, 0.8)  # so that the resets are not learned too
            x = inputs[calm]
            gram = x.T @ x + 1e-4 * len(x) * np.eye(x.shape[1])
            self._weights = np.linalg.solve(gram, x.T @ change[calm]).astype(np.float32)
            errors = change - inputs @ self._weights
        self.surprising = usual(errors)
        self.too_far = np.maximum(self.surprising, TOO_FAR * np.quantile(np.abs(change), 0.9, axis=0))

    def _inputs(self, rows: NDArray) -> NDArray:
        moving = self.features
        scaled = (self._steps.observations[rows][:, moving] - self._centre[moving]) / (
            self.spread[moving] + 1e-9
        )
        actions = self._steps.actions[rows].clip(-1, 1)
        return np.concatenate([scaled, actions, np.ones((len(rows), 1))], 1, dtype=np.float32)

    def errors(self, rows: NDArray) -> NDArray:
        """How far each feature lands from both its last value and its prediction."""
        change = (self._steps.next_observations[rows] - self._steps.observations[rows])[:, self.features]
        return np.minimum(np.abs(change), np.abs(change - self._inputs(rows) @ self._weights))


def find_resets(steps: Steps, fresh_starts: NDArray) -> Suspects:
    """`fresh_starts` are first observations of the environment. The data's own are tried as well."""
    rows = np.flatnonzero(steps.has_next & ~steps.terminals)
    nowhere, none = np.zeros(len(steps), bool), rows[:0]
    if len(rows) < 10:
        return Suspects(none, none, none, none)
    model = _StepModel(steps, np.sort(np.random.default_rng(0).permutation(rows)[:SAMPLE]))
    own_starts = steps.observations[steps.first_rows()]
    regions = [Region.around(starts, model.spread) for starts in (fresh_starts, own_starts)]

    blocks = np.array_split(rows, -(-len(rows) // BLOCK))
    surprise = np.concatenate(
        [(model.errors(block) / model.surprising).max(1, initial=0) for block in blocks]
    )
    inside = np.array(
        [np.concatenate([region.holds(steps.next_observations[b]) for b in blocks]) for region in regions]
    )
    certain, likely = nowhere.copy(), nowhere.copy()
    elsewhere = model.errors(rows[~inside.any(0) & (surprise > 1)][:SAMPLE])
    natural = 1.5 * np.quantile(elsewhere, 0.95, axis=0) if len(elsewhere) else 0  # what contacts do
    for region, lands in zip(regions, inside, strict=True):
        jumps, share = rows[lands & (surprise > 1)], np.mean(lands & (surprise <= 1))
        errors, count = model.errors(jumps), len(model.features)
        # An angle that wraps around crosses its whole range, and may start anywhere in it.
        wraps = (errors > 0.8 * model.span) & ((region.high - region.low)[model.features] > model.span)
        odd = (errors > np.maximum(natural, model.surprising)) & ~wraps
        if share < TIGHT:
            certain[jumps[odd.any(1) & ~region.holds(steps.observations[jumps])]] = True
        else:  # with no steps elsewhere to learn from, only a jump in most features tells
            far = (odd & (errors > model.too_far)).sum(1)
            likely[jumps[far > count / 2 if share > 0.9 else far >= max(1, count / 3)]] = True

    order = np.argsort(-surprise, kind="stable")[: np.count_nonzero(surprise > 1)]
    at_a_start = inside[0] | inside[1]
    return Suspects(
        certain=np.flatnonzero(certain),
        likely=np.flatnonzero(likely & ~certain),
        ranked=rows[order[at_a_start[order]]],
        strangest=rows[order[~at_a_start[order]]],
    )
