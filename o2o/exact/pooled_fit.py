"""A Tetris learner that does without stages, bonus and backup, and so needs far less data than LSVI-UCB."""

import numpy as np

from o2o.exact.function_classes import Ridge
from o2o.exact.mdp import Episode, greedy
from o2o.exact.tetris import BLOCKS, BOARD_NUMBERS, TetrisFeatures
from o2o.validation import Count, checked


class PooledFit:
    """Plays greedily on one ridge regression of the reward, over the steps of all stages.

    A step's features lie in one block, so the regression splits into a small one for each.
    """

    @checked
    def __init__(self, *, features: TetrisFeatures, trials: Count, ridge: Ridge) -> None:
        self._features, self._trial = features, np.arange(trials)[:, None]
        self._moments = np.tile(ridge * np.eye(BOARD_NUMBERS), (trials, BLOCKS, 1, 1))
        self._sums = np.zeros((trials, BLOCKS, BOARD_NUMBERS))
        self._weights: np.ndarray | None = None

    def observe(self, episode: Episode) -> None:
        blocks, numbers = self._features.by_block(episode.states[:, :-1], episode.actions)
        np.add.at(self._moments, (self._trial, blocks), numbers[..., :, None] * numbers[..., None, :])
        np.add.at(self._sums, (self._trial, blocks), numbers * episode.rewards[..., None])
        self._weights = None

    def q(self, states: np.ndarray) -> np.ndarray:
        """The fitted rewards [T, A] at one state of each trial."""
        if self._weights is None:
            self._weights = np.linalg.solve(self._moments, self._sums[..., None])[..., 0]
        blocks, numbers = self._features.by_block(states[:, None], np.arange(self._features.actions))
        return (self._weights[self._trial, blocks] * numbers).sum(axis=-1)

    def policy(self, stage: int, states: np.ndarray) -> np.ndarray:
        return greedy(self.q(states))
