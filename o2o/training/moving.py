"""Draws the dataset's rows more often where the robot is under way. In D4RL's mazes it mostly idles."""

from collections.abc import Sequence

import torch
from torch import Tensor

from o2o.replay import Replay

STEPS = 20
FAST_QUANTILE = 0.99
SHARE_OF_FAST = 0.4


def moving_rows(replay: Replay, position: Sequence[int]) -> Tensor:
    """Judged by the steps before a row. Going by those after it would hide the falls from the critic."""
    distance = replay.distances_come(position, STEPS)
    known = distance[~distance.isnan()]
    fast = known.kthvalue(max(1, round(FAST_QUANTILE * len(known)))).values if len(known) else 0
    return (distance.isnan() | (distance > SHARE_OF_FAST * fast)).nonzero()[:, 0]


class MovingRows:
    def __init__(self, replay: Replay, position: Sequence[int], weight: float) -> None:
        self._rows, self._dataset_size = moving_rows(replay, position), replay.dataset_size
        extra = (weight - 1) * len(self._rows)
        self._redrawn_share = extra / (extra + replay.dataset_size)

    def favour(self, indices: Tensor, generator: torch.Generator) -> None:
        """In place. Of rows drawn uniformly, the online ones stay."""
        chance = torch.rand(indices.shape, generator=generator, device=indices.device)
        moving = self._rows[torch.empty_like(indices).random_(len(self._rows), generator=generator)]
        is_redrawn = (indices < self._dataset_size) & (chance < self._redrawn_share)
        torch.where(is_redrawn, moving, indices, out=indices)
