"""GOLF with its true confidence set, and Tan and Xu's DISC-GOLF."""

from collections.abc import Iterable, Sequence

import numpy as np

from o2o.exact.enumerable import EnumerableClass, check_enumerable
from o2o.exact.mdp import ROUNDING, Episode, draw, greedy
from o2o.exact.online import with_data
from o2o.validation import Count, NonNegative, checked


def check_fits(function_class: EnumerableClass, trials: int, enumeration_limit: int) -> None:
    stages = zip(function_class.next_values, function_class.candidates, strict=True)
    losses = trials * sum(len(values) * len(candidates) for values, candidates in stages)
    check_enumerable(f"the losses of {trials} trials", losses, enumeration_limit)


class GOLF:
    """Plays the most optimistic f with L_h(f_h, f_{h+1}) − min_g L_h(g, f_{h+1}) ≤ radius at every stage.

    Each condition links two neighbouring stages, so one backward pass settles the whole product class.
    """

    @checked
    def __init__(
        self,
        *,
        function_class: EnumerableClass,
        radius: NonNegative,
        trials: Count,
        enumeration_limit: int,
        rng: np.random.Generator,
    ) -> None:
        check_fits(function_class, trials, enumeration_limit)
        self.trials = trials
        self._class, self._radius, self._rng = function_class, radius, rng
        self._trial = np.arange(trials)
        # L_h, as [T, distinct values of the next stage, candidates].
        self._losses = [
            np.zeros((trials, len(values), len(candidates)))
            for values, candidates in zip(function_class.next_values, function_class.candidates, strict=True)
        ]

    def observe(self, episode: Episode) -> None:
        for stage, losses in enumerate(self._losses):
            state, action, arrival = (
                episode.states[:, stage],
                episode.actions[:, stage],
                episode.states[:, stage + 1],
            )
            predictions = self._class.candidates[stage][:, state, action].T
            targets = episode.rewards[:, stage, None] + self._class.next_values[stage][:, arrival].T
            for trial in range(self.trials):  # one trial's table stays in the cache
                losses[trial] += (predictions[trial] - targets[trial, :, None]) ** 2

    def _allowance(self, losses: np.ndarray) -> np.ndarray:
        return losses.min(axis=-1) + self._radius + ROUNDING

    def _passing(self, losses: np.ndarray) -> np.ndarray:
        return losses <= self._allowance(losses)[..., None]

    def contains(self, member: Sequence[int]) -> np.ndarray:
        """Whether each trial's confidence set holds the member with these candidates."""
        rows = [index[candidate] for index, candidate in zip(self._class.value_index, member, strict=True)]
        stages = zip(self._losses, [*rows[1:], 0], member, strict=True)
        return np.all(
            [self._passing(losses[:, row])[:, candidate] for losses, row, candidate in stages], axis=0
        )

    def _completable(self) -> list[np.ndarray]:
        """For each stage, the candidates [T, N] that later stages can complete without breaking a condition.

        The least-squares fit always can, so the confidence set is never empty.
        """
        completable: list[np.ndarray] = []
        open_rows = np.ones((self.trials, 1), bool)
        for stage in reversed(range(len(self._losses))):
            tables = zip(self._losses[stage], open_rows, strict=True)
            completable.insert(
                0, np.stack([self._passing(losses[rows]).any(axis=0) for losses, rows in tables])
            )
            index = self._class.value_index[stage]
            trial, candidate = completable[0].nonzero()
            open_rows = np.zeros((self.trials, index.max() + 1), bool)
            open_rows[trial, index[candidate]] = True
        return completable

    def optimistic_member(self, starts: np.ndarray) -> np.ndarray:
        """Each trial's candidates [T, H]. Ties are broken at random, a stage at a time."""
        completable = self._completable()
        promises = self._class.candidates[0][:, starts].max(axis=2).T
        member = [draw(greedy(np.where(completable[0], promises, -np.inf)), self._rng)]
        for stage in range(1, len(self._losses)):
            losses = self._losses[stage - 1]
            open_rows = losses[self._trial, :, member[-1]] <= self._allowance(losses)
            member.append(draw(completable[stage] & open_rows[:, self._class.value_index[stage]], self._rng))
        return np.stack(member, axis=1)

    def fitted_member(self) -> np.ndarray:
        """Fitted Q-iteration on the data so far, with no optimism: each trial's candidates [T, H]."""
        member: list[np.ndarray] = []
        row = np.zeros(self.trials, dtype=int)
        for stage in reversed(range(len(self._losses))):
            member.insert(0, draw(greedy(-self._losses[stage][self._trial, row]), self._rng))
            row = self._class.value_index[stage][member[0]]
        return np.stack(member, axis=1)

    def q(self, member: np.ndarray) -> np.ndarray:
        """The tables [T, H, S, A] of candidates [T, H]."""
        return np.stack(
            [stage[chosen] for stage, chosen in zip(self._class.candidates, member.T, strict=True)], 1
        )

    def policy(self, starts: np.ndarray) -> np.ndarray:
        return greedy(self.q(self.optimistic_member(starts)))


class DISCGOLF(GOLF):
    """GOLF whose losses sum over the offline data too."""

    def __init__(
        self,
        *,
        function_class: EnumerableClass,
        offline: Iterable[Episode],
        radius: float,
        trials: int,
        enumeration_limit: int,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(
            function_class=function_class,
            radius=radius,
            trials=trials,
            enumeration_limit=enumeration_limit,
            rng=rng,
        )
        with_data(self, offline)
