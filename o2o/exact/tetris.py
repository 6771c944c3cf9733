"""Tan and Xu's Tetris: six columns, two rows kept, and pieces that fit in 2×2.

A board is 12 bits and a piece 4, lowest row first. A state is `board × 16 + piece`, and an action is
`column × 4 + quarter turns`. The reward is minus the rows pushed out at the bottom: 0, −1 or −2.
"""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from o2o.exact.mdp import Episode, draw
from o2o.validation import Count, checked

WIDTH, COLUMNS, TURNS, MASKS = 6, 5, 4, 16
ACTIONS, BOARDS, FULL_ROW = COLUMNS * TURNS, 1 << 2 * WIDTH, (1 << WIDTH) - 1
PIECES = np.array([mask for mask in range(MASKS) if mask & 3])  # those whose lower row is not empty
BOARD_NUMBERS, BLOCKS = 8, COLUMNS * MASKS
WORST_REWARD = -2


def turned(piece: int, turns: int) -> int:
    """The piece after some quarter turns, let down if its lower row is empty."""
    cells = np.rot90(((piece >> np.arange(4)) & 1).reshape(2, 2), turns)
    mask = int(cells.ravel() @ (1 << np.arange(4)))
    return mask if mask & 3 else mask >> 2


def drop(boards: np.ndarray, piece: int, column: int) -> tuple[np.ndarray, np.ndarray]:
    """The boards afterwards, and the rows that each pushed out."""
    cells = ((piece & 3) | (piece >> 2) << WIDTH) << column
    level = np.where(boards & cells << WIDTH, 2, np.where(boards & cells, 1, 0))
    stack = boards | cells << WIDTH * level
    for row in reversed(range(4)):
        below, above = stack & (1 << WIDTH * row) - 1, stack >> WIDTH * (row + 1)
        stack = np.where((stack >> WIDTH * row) & FULL_ROW == FULL_ROW, below | above << WIDTH * row, stack)
    pushed_out = (stack >> 2 * WIDTH > 0).astype(int) + (stack >> 3 * WIDTH > 0)
    return stack >> WIDTH * pushed_out, pushed_out


def board_numbers(boards: np.ndarray) -> np.ndarray:
    """The greatest height, the holes, the wells, and the five differences in height, [..., 8]."""
    lower, upper = ((boards[..., None] >> np.arange(WIDTH) + WIDTH * row) & 1 for row in (0, 1))
    heights = np.maximum(lower, 2 * upper)
    rises = np.diff(heights, prepend=3, append=3)  # the walls are higher than any column
    wells = ((rises[..., :-1] < 0) & (rises[..., 1:] > 0)).sum(axis=-1)
    counts = np.stack([heights.max(axis=-1), (upper > lower).sum(axis=-1), wells], axis=-1)
    return np.concatenate([counts, rises[..., 1:-1]], axis=-1).astype(float)


_PLACED = np.array([[turned(piece, action % TURNS) for action in range(ACTIONS)] for piece in range(MASKS)])
_BLOCK = np.arange(ACTIONS) // TURNS * MASKS + _PLACED  # [piece, action]: which column and turned piece


class Tetris:
    """Too large for tables of learned values, though not for planning once on the true model."""

    @checked
    def __init__(self, *, horizon: Count) -> None:
        self.horizon = horizon
        outcomes = [drop(np.arange(BOARDS), block % MASKS, block // MASKS) for block in range(BLOCKS)]
        self._next_board = np.stack([boards for boards, _ in outcomes], axis=1)
        self._reward = -np.stack([pushed_out for _, pushed_out in outcomes], axis=1).astype(float)

    def board_values(self, over_actions: Callable[..., np.ndarray]) -> np.ndarray:
        """Values [H + 1, boards] before the piece is drawn: optimal with `np.max`, uniform with `np.mean`."""
        values = np.zeros((self.horizon + 1, BOARDS))
        for stage in reversed(range(self.horizon)):
            q = (self._reward + values[stage + 1][self._next_board]).T
            values[stage] = over_actions(q[_BLOCK[PIECES]], axis=1).mean(axis=0)
        return values

    def rollout(
        self, policy: Callable[[int, np.ndarray], np.ndarray], trials: int, rng: np.random.Generator
    ) -> Episode:
        """From an empty board. `policy(stage, states)` gives action probabilities [T, A]."""
        states = rng.choice(PIECES, (trials, self.horizon + 1))
        actions, rewards = np.empty((trials, self.horizon), dtype=int), np.empty((trials, self.horizon))
        for stage in range(self.horizon):
            board, piece = np.divmod(states[:, stage], MASKS)
            actions[:, stage] = draw(policy(stage, states[:, stage]), rng)
            block = _BLOCK[piece, actions[:, stage]]
            rewards[:, stage] = self._reward[board, block]
            states[:, stage + 1] += MASKS * self._next_board[board, block]
        return Episode(states, actions, rewards)

    def uniform_episode(self, trials: int, rng: np.random.Generator) -> Episode:
        return self.rollout(lambda _stage, _states: np.ones((trials, ACTIONS)), trials, rng)


Dimension = Annotated[Count, Field(le=BLOCKS * BOARD_NUMBERS)]


class TetrisFeatures:
    """The board's 8 numbers in one of 80 blocks, projected on the top singular vectors of sampled play."""

    actions = ACTIONS

    @checked
    def __init__(self, sample: Episode, *, dimension: Dimension) -> None:
        self.dimension = dimension
        self._numbers = board_numbers(np.arange(BOARDS))
        board, piece = np.divmod(sample.states[:, :-1].ravel(), MASKS)
        numbers = self._numbers[board]
        # A step fills one block, so the second moments, and with them the singular vectors, split by block.
        moments = np.zeros((BLOCKS, BOARD_NUMBERS, BOARD_NUMBERS))
        np.add.at(moments, _BLOCK[piece, sample.actions.ravel()], numbers[:, :, None] * numbers[:, None, :])
        strengths, vectors = np.linalg.eigh(moments)
        block, rank = np.divmod(np.argsort(-strengths.ravel(), kind="stable")[:dimension], BOARD_NUMBERS)
        self._directions = vectors[block, :, rank]  # [d, 8]
        self._in_block = (block == np.arange(BLOCKS)[:, None]).astype(float)  # [80, d]
        self._projections = np.einsum("bd,di,dj->bij", self._in_block, self._directions, self._directions)

    @property
    def blind_placements(self) -> int:
        """How many playable blocks the projection drops. Their features are 0, so they look costless."""
        return int((~self._in_block[np.unique(_BLOCK[PIECES])].any(axis=1)).sum())

    def of_actions(self, states: np.ndarray) -> np.ndarray:
        board, piece = np.divmod(states, MASKS)
        return (self._numbers[board] @ self._directions.T)[..., None, :] * self._in_block[_BLOCK[piece]]

    def by_block(self, states: np.ndarray, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """φ(s, a) without its zeros: the block, and the board's numbers [..., 8] as projected there."""
        board, piece = np.divmod(states, MASKS)
        blocks = _BLOCK[piece, actions]
        return blocks, (self._projections[blocks] @ self._numbers[board][..., None])[..., 0]

    def dot(self, states: np.ndarray, weights: np.ndarray) -> np.ndarray:
        board, piece = np.divmod(states, MASKS)
        by_block = (self._in_block * weights[:, None, :]) @ self._directions
        result = np.empty((len(states), ACTIONS, states.shape[1]))
        column = np.arange(states.shape[1])
        offsets = _BLOCK.T * states.shape[1]
        for trial, block_weights in enumerate(by_block):  # one trial's products stay in the cache
            products = block_weights @ self._numbers.take(board[trial], axis=0).T
            result[trial] = products.take(offsets.take(piece[trial], axis=1) + column)
        return result
