"""One storage on the device. The replay modes differ only in the indices they draw."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from o2o.errors import O2OError, check_choice, check_count, check_number

LONGEST_N_STEP = 100


class Batch(NamedTuple):
    """Transitions with transformed rewards and actions in [−1, 1]. Scalars are [B]."""

    observation: Tensor
    action: Tensor
    next_observation: Tensor
    reward: Tensor
    terminal: Tensor  # 1 at a terminal; in an n-step row it also carries the further discount
    return_to_go: Tensor  # −∞ while the episode is unfinished
    from_dataset: Tensor


@dataclass(frozen=True, kw_only=True)
class ReplayMode:
    """What fine-tuning draws from: a `mix` of both sources, their union (`append`), or `online` alone."""

    mode: str
    offline_ratio: float | None = None
    n_step: int = 1

    def __post_init__(self) -> None:
        check_count("replay.n_step", self.n_step, at_most=LONGEST_N_STEP)
        check_choice("replay.mode", self.mode, ("mix", "append", "online"))
        if self.mode == "mix":
            check_number("replay.offline_ratio", self.offline_ratio, at_least=0, at_most=1)
        elif self.offline_ratio is not None:
            raise O2OError(f"replay.offline_ratio has no effect with replay={self.mode}; use replay=mix.")


class Replay:
    """The dataset's rows, followed by room for every online step. Nothing is ever overwritten."""

    def __init__(self, *, dataset: Batch, online_capacity: int, device: torch.device) -> None:
        self.dataset_size = len(dataset.reward)
        self.size = self.dataset_size
        observation_size, action_size = dataset.observation.shape[1], dataset.action.shape[1]
        self._widths = [observation_size, action_size, observation_size, 4]
        # One row per transition, so that a batch is a single gather.
        self._rows = torch.empty(self.size + online_capacity, sum(self._widths), device=device)
        for column, values in zip(self._split(self._rows[: self.size]), dataset, strict=True):
            column.copy_(values)

    @property
    def device(self) -> torch.device:
        return self._rows.device

    def _split(self, rows: Tensor) -> Batch:
        observation, action, next_observation, scalars = rows.split(self._widths, dim=-1)
        return Batch(observation, action, next_observation, *scalars.unbind(-1))

    def gather(self, indices: Tensor) -> Batch:
        return self._split(self._rows.index_select(0, indices))

    def gather_n_step(self, indices: Tensor, n: int, gamma: float, size: Tensor) -> Batch:
        """Each row joined to up to n − 1 that follow it, so that `td_target` gives the n-step target.

        `size` is `self.size` on the device, where a captured graph can read its current value.
        """
        ahead = torch.arange(n, device=self.device).unsqueeze(1)
        rows = self._split(self._rows[torch.minimum(indices + ahead, size - 1)])
        follows = (rows.observation[1:] == rows.next_observation[:-1]).all(-1) & (rows.terminal[:-1] == 0)
        joined = (follows & (indices + ahead[1:] < size)).cumprod(0).sum(0)
        last = self.gather(indices + joined)
        return self.gather(indices)._replace(
            reward=(rows.reward * gamma**ahead * (ahead <= joined)).sum(0),
            next_observation=last.next_observation,
            terminal=1 - gamma**joined * (1 - last.terminal),
        )

    def add(
        self, observation: NDArray, action: NDArray, next_observation: NDArray, reward: float, terminal: bool
    ) -> None:
        row = np.concatenate([observation, action, next_observation, [reward, terminal, -np.inf, 0]])
        self._rows[self.size] = torch.from_numpy(row.astype(np.float32))
        self.size += 1

    def newest(self, count: int) -> Batch:
        """A writable view of the last `count` transitions."""
        return self._split(self._rows[self.size - count : self.size])

    def online_rows(self) -> Tensor:
        return self._rows[self.dataset_size : self.size].to("cpu", copy=True)

    def restore_online_rows(self, rows: Tensor) -> None:
        self.size = self.dataset_size + len(rows)
        self._rows[self.dataset_size : self.size] = rows

    def draw(self, mode: ReplayMode, out: Tensor, generator: torch.Generator) -> None:
        """Fills `out` [minibatches, B] with row indices. A mixing ratio holds inside every minibatch."""
        if mode.mode == "append":
            out.random_(0, self.size, generator=generator)
            return
        offline = round((mode.offline_ratio or 0) * out.shape[1])
        out[:, :offline].random_(0, self.dataset_size, generator=generator)
        if offline < out.shape[1]:
            out[:, offline:].random_(self.dataset_size, self.size, generator=generator)
