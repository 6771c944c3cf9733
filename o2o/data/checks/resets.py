"""Finds resets that pose as steps, from the data's own step sizes and from where episodes start."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from o2o.data.steps import Steps

SAMPLE = 20_000  # rows that the usual step is learned from
BLOCK = 50_000
SURPRISING = 6.0  # times the upper quartile of a feature's prediction errors
TOO_FAR = 2.5  # times the upper quartile of its steps
MOVING = 0.3  # how often a change must follow on another, or the feature is a goal or a switch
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


class _StepModel:
    """Predicts a step linearly, in the features that keep moving."""

    def __init__(self, steps: Steps, rows: NDArray) -> None:
        self._steps = steps
        before = steps.observations[rows].astype(float)
        change = steps.next_observations[rows] - before
        self.spread, self._centre = before.std(0), before.mean(0).astype(np.float32)
        changed = steps.next_observations[rows - 1] != steps.observations[rows - 1]
        self.features = np.flatnonzero((changed & (change != 0)).sum(0) > MOVING * changed.sum(0) + 3)
        change, inputs = change[:, self.features], self._inputs(rows).astype(float)
        self.span = np.ptp(before[:, self.features], axis=0)
        self._weights = np.zeros((inputs.shape[1], len(self.features)), np.float32)
        floor = 0.01 * self.spread[self.features] + 1e-9

        def upper_quartile(sizes: NDArray) -> NDArray:
            """Of the steps that move, since a good policy may rest for most of an episode."""
            return np.array(
                [
                    np.quantile(np.abs(each[moved != 0]), 0.75)
                    for each, moved in zip(sizes.T, change.T, strict=True)
                ]
            )

        def usual(errors: NDArray) -> NDArray:
            return np.maximum(SURPRISING * upper_quartile(errors), floor)

        errors = change
        for _ in range(3 if len(rows) >= 10 * inputs.shape[1] and len(self.features) else 0):
            badness = (np.abs(errors) / usual(errors)).max(1)
            calm = badness <= np.quantile(badness, 0.8)  # so that the resets are not learned too
            x = inputs[calm]
            gram = x.T @ x + 1e-4 * len(x) * np.eye(x.shape[1])
            self._weights = np.linalg.solve(gram, x.T @ change[calm]).astype(np.float32)
            errors = change - inputs @ self._weights
        self.surprising = usual(errors)
        self.too_far = np.maximum(self.surprising, TOO_FAR * upper_quartile(change))
        self._typical = np.abs(change).mean(0)

    def _inputs(self, rows: NDArray) -> NDArray:
        moving = self.features
        scaled = (self._steps.observations[rows][:, moving] - self._centre[moving]) / (
            self.spread[moving] + 1e-9
        )
        actions = self._steps.actions[rows].clip(-1, 1)
        return np.concatenate([scaled, actions, np.ones((len(rows), 1))], 1, dtype=np.float32)

    def sizes(self, before: NDArray, after: NDArray) -> NDArray:
        """Of steps, with the average one at 1."""
        return (np.abs(after - before)[:, self.features] / self._typical).sum(1) / max(1, len(self.features))

    def errors(self, rows: NDArray) -> NDArray:
        """How far each feature lands from both its last value and its prediction."""
        change = (self._steps.next_observations[rows] - self._steps.observations[rows])[:, self.features]
        return np.minimum(np.abs(change), np.abs(change - self._inputs(rows) @ self._weights))


class Suspects:
    """Rows that may be resets. `fresh_starts` are the environment's; the data's own are tried as well."""

    def __init__(self, steps: Steps, fresh_starts: NDArray) -> None:
        self._steps, self._rows = steps, np.flatnonzero(steps.has_next & ~steps.terminals)
        self.certain = self._rows[:0]  # they land where hardly anything but a reset does
        self.likely = self._rows[:0]  # further than a step goes, to where a reset could lead
        self.automatic = self._rows[:0]  # left by an environment that resets by itself, one at each end
        self.ranked = self._rows[:0]  # every surprising row that lands at a start, the most surprising first
        self.strangest = self._rows[:0]  # the surprising rows that land elsewhere, likewise
        if len(self._rows) >= 10:
            self._sample = np.sort(np.random.default_rng(0).permutation(self._rows)[:SAMPLE])
            self._model = _StepModel(steps, self._sample)
            own_starts = steps.observations[steps.first_rows()]
            self._regions = [Region.around(each, self._model.spread) for each in (fresh_starts, own_starts)]
            self._find_jumps()
            self._find_automatic()

    def _sizes(self, rows: NDArray) -> NDArray:
        return self._model.sizes(self._steps.observations[rows], self._steps.next_observations[rows])

    def _find_jumps(self) -> None:
        steps, rows, model = self._steps, self._rows, self._model
        blocks = np.array_split(rows, -(-len(rows) // BLOCK))
        inside = [
            np.concatenate([each.holds(steps.next_observations[b]) for b in blocks]) for each in self._regions
        ]
        at_a_start = inside[0] | inside[1]
        # Where steps are coarse, as on a grid, it is enough to outdo all those that land elsewhere.
        if len(others := model.errors(rows[~at_a_start][:SAMPLE])) >= 100:
            model.surprising = np.minimum(model.surprising, 1.5 * others.max(0) + 0.01 * model.span)
        surprise = np.concatenate([(model.errors(b) / model.surprising).max(1, initial=0) for b in blocks])
        elsewhere = model.errors(rows[~at_a_start & (surprise > 1)][:SAMPLE])
        natural = 1.5 * np.quantile(elsewhere, 0.95, axis=0) if len(elsewhere) else 0  # what contacts do

        for region, lands in zip(self._regions, inside, strict=True):
            jumps, share = rows[lands & (surprise > 1)], np.mean(lands & (surprise <= 1))
            errors, count = model.errors(jumps), len(model.features)
            # An angle that wraps around crosses its whole range, and may start anywhere in it.
            wraps = (errors > 0.8 * model.span) & ((region.high - region.low)[model.features] > model.span)
            odd = (errors > np.maximum(natural, model.surprising)) & ~wraps
            if share < TIGHT:
                self.certain = np.union1d(
                    self.certain, jumps[odd.any(1) & ~region.holds(steps.observations[jumps])]
                )
            else:  # with no steps elsewhere to learn from, only a jump in most features tells
                far = (odd & (errors > model.too_far)).sum(1)
                self.likely = np.union1d(
                    self.likely, jumps[far > count / 2 if share > 0.9 else far >= max(1, count / 3)]
                )
        self.likely = np.setdiff1d(self.likely, self.certain)
        order = np.argsort(-surprise, kind="stable")[: np.count_nonzero(surprise > 1)]
        self.ranked, self.strangest = rows[order[at_a_start[order]]], rows[order[~at_a_start[order]]]

    def _find_automatic(self) -> None:
        """Either an episode's last step leads to the next one's start, or an unpaid step after it does."""
        steps, fresh = self._steps, self._regions[0]
        lasts = np.flatnonzero(steps.ends[:-1])
        is_joined = (steps.next_observations[lasts] == steps.observations[lasts + 1]).all(1)
        follows_on = is_joined | ~fresh.holds(steps.observations[lasts + 1])
        unpaid = lasts[follows_on & (steps.rewards[lasts + 1] == 0)] + 1
        sizes = self._sizes(self._sample)
        usual = np.quantile(sizes[sizes > 0], 0.6) if sizes.any() else np.inf
        for rows, by_rank in ((lasts[is_joined], 0.25), (unpaid, 0.5)):
            rows = rows[(steps.has_next & ~steps.terminals)[rows]]
            land = [
                region.holds(steps.next_observations[rows]).mean() if len(rows) else 0
                for region in self._regions
            ]
            are_suspect = np.isin(rows, np.union1d(self.certain, self.likely)).sum() > by_rank * len(rows)
            are_large = len(rows) >= 3 and np.median(self._sizes(rows)) > 2.5 * usual
            if are_suspect or (are_large and land[0] > 0.9 and len(rows) > len(lasts) / 5):
                self.automatic = np.union1d(self.automatic, rows)

    def resemble(self, before: NDArray, after: NDArray) -> bool:
        """Whether any of these true steps jumps to a start as the suspects do, like a fall from a cliff."""
        model, steps, rows = self._model, self._steps, np.union1d(self.certain, self.likely)

        def far_features(before: NDArray, after: NDArray) -> NDArray:
            return (np.abs(after - before)[:, model.features] > model.too_far).sum(1)

        fewest = far_features(steps.observations[rows], steps.next_observations[rows]).min()
        is_as_wide = far_features(before, after) >= max(1, fewest)
        is_as_long = model.sizes(before, after) >= 0.7 * np.quantile(self._sizes(rows), 0.25)
        at_a_start = self._regions[0].holds(after) | self._regions[1].holds(after)
        return bool((at_a_start & is_as_wide & is_as_long).any())
