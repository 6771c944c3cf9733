"""One storage of single steps, on the device. One step, n steps and chunks are ways of drawing from it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from o2o.common.transfers import upload
from o2o.schema import ReplaySettings

UNWRITTEN = -1  # in place of an episode's number


class Rows(NamedTuple):
    """Steps as they are stored, with transformed rewards and actions in [−1, 1]. Scalars are [B]."""

    observation: Tensor
    action: Tensor
    next_observation: Tensor
    reward: Tensor
    terminal: Tensor  # 1 where nothing follows, and 0 at a time limit
    return_to_go: Tensor  # −∞ while the episode is unfinished
    from_dataset: Tensor


class Batch(NamedTuple):
    """What an agent learns from. Each entry spans k steps, and its target is `reward + discount · value`."""

    observation: Tensor
    action: Tensor  # the first step's, or a chunk's end to end
    next_observation: Tensor  # after the last step
    reward: Tensor  # the discounted sum
    discount: Tensor  # γᵏ, or 0 after a terminal
    steps: Tensor  # k
    return_to_go: Tensor
    from_dataset: Tensor
    next_action: Tensor | None = None  # if asked for; at an episode's newest row, the last one again
    kept: Tensor | None = None  # for an agent's own use: a pass that several of its losses need

    def only(self, rows: Tensor) -> "Batch":
        return Batch._make(part.index_select(0, rows) if isinstance(part, Tensor) else part for part in self)


def _recordings(dataset: Rows, episodes: Tensor) -> Tensor:
    """The episodes' numbers, where one that goes on from the state of a terminal counts as the same."""
    starts = episodes.diff(prepend=episodes[:1]) > 0
    first = starts.nonzero()[:, 0]
    goes_on = (dataset.observation[first] == dataset.next_observation[first - 1]).all(-1)
    starts[first[goes_on & (dataset.terminal[first - 1] > 0)]] = False
    return starts.cumsum(0).int()


class Replay:
    """The dataset's rows, then room for every online step. Nothing is ever overwritten.

    The online environments take turns, so the steps of one of their episodes lie `envs` rows apart. The last
    `recorded` online rows come as whole episodes instead.
    """

    def __init__(
        self,
        *,
        dataset: Rows,
        episodes: Tensor,
        online_capacity: int,
        envs: int,
        device: torch.device,
        walks_on: bool = False,
        recorded: int = 0,
    ) -> None:
        """`episodes` holds the number of each dataset row's episode, from 0 and in order.

        `walks_on` says that the data was recorded with no regard to its terminals, so chunks may cross them.
        """
        self.size = self.dataset_size = len(dataset.reward)
        self.envs, self._dataset_episodes = envs, int(episodes[-1]) + 1
        self._turns_end = self.size + online_capacity - recorded
        observation_size, action_size = dataset.observation.shape[1], dataset.action.shape[1]
        self._widths = [observation_size, action_size, observation_size, 4]
        # One row per transition, so that a batch is a single gather.
        self._rows = torch.empty(self.size + online_capacity, sum(self._widths), device=device)
        for column, values in zip(self._split(self._rows[: self.size]), dataset, strict=True):
            column.copy_(values)
        # With a last entry that stays unwritten, for a window that looks past the end.
        self._episodes = torch.full((len(self._rows) + 1,), UNWRITTEN, dtype=torch.int32, device=device)
        self._episodes[: self.size] = episodes
        self._recordings = _recordings(dataset, episodes).to(device) if walks_on else None

    @property
    def device(self) -> torch.device:
        return self._rows.device

    def _split(self, rows: Tensor) -> Rows:
        observation, action, next_observation, scalars = rows.split(self._widths, dim=-1)
        return Rows(observation, action, next_observation, *scalars.unbind(-1))

    def draw(self, replay: ReplaySettings, out: Tensor, generator: torch.Generator) -> None:
        """Fills `out` [minibatches, B] with row indices. A mixing ratio holds inside every minibatch."""
        if replay.mode == "append":
            out.random_(0, self.size, generator=generator)
            return
        offline = round((replay.offline_ratio or 0) * out.shape[1])
        out[:, :offline].random_(0, self.dataset_size, generator=generator)
        if offline < out.shape[1]:
            out[:, offline:].random_(self.dataset_size, self.size, generator=generator)

    def gather(
        self, indices: Tensor, gamma: float, steps: int = 1, chunk: bool = False, next_action: bool = False
    ) -> Batch:
        """Windows that start at `indices`, and end after `steps` or with their episode's newest row.

        With `chunk`, the action is all of the window's. A short window is padded with its last one.
        """
        first = last = self._split(self._rows.index_select(0, indices))
        action, reward, taken = first.action, first.reward, torch.ones_like(first.reward)
        discount: Tensor | float = gamma
        terminal = first.terminal
        if steps > 1:
            window, inside = self._windows(indices, steps, past_terminals=chunk)
            last, taken = self._split(self._rows.index_select(0, window[-1])), inside.sum(0).float()
            columns, powers = self._split(self._rows), gamma ** torch.arange(steps, device=self.device)
            reward, discount = (columns.reward[window] * powers.unsqueeze(1) * inside).sum(0), gamma**taken
            action = columns.action[window.T].flatten(1) if chunk else action
            terminal = columns.terminal[window].amax(0)
        return Batch(
            observation=first.observation,
            action=action,
            next_observation=last.next_observation,
            reward=reward,
            discount=discount * (1 - terminal),
            steps=taken,
            return_to_go=first.return_to_go,
            from_dataset=first.from_dataset,
            next_action=self._action_after(indices, steps) if next_action else None,
        )

    def _action_after(self, indices: Tensor, steps: int) -> Tensor:
        return self._split(self._rows).action[self._windows(indices, steps + 1)[0][-1]]

    def _windows(self, indices: Tensor, steps: int, past_terminals: bool = False) -> tuple[Tensor, Tensor]:
        """Row indices [steps, B], which stay at a window's last row once past it, and where they are not."""
        stride = 1 + (self.envs - 1) * ((indices >= self.dataset_size) & (indices < self._turns_end))
        ahead = indices + stride * torch.arange(steps, device=self.device).unsqueeze(1)
        inside = self._episodes[ahead.clamp_max(len(self._rows))] == self._episodes[indices]
        if past_terminals and self._recordings is not None:
            recordings = self._recordings[ahead.clamp_max(self.dataset_size - 1)]
            inside |= (recordings == recordings[0]) & (ahead < self.dataset_size)
        return (ahead * inside).cummax(0).values, inside

    def distances_come(self, position: Sequence[int], steps: int) -> Tensor:
        """How far each dataset row lies from the one `steps` before it; NaN where its episode is younger."""
        places = self._split(self._rows[: self.dataset_size]).observation[:, list(position)]
        earlier = torch.arange(self.dataset_size, device=self.device) - steps
        is_known = (earlier >= 0) & (self._episodes[earlier.clamp_min_(0)] == self._episodes[: len(places)])
        return torch.where(is_known, (places - places[earlier]).norm(dim=-1), torch.nan)

    def add(
        self,
        observation: NDArray,
        action: NDArray,
        next_observation: NDArray,
        reward: float,
        terminal: bool,
        episode: int,
    ) -> None:
        """`episode` counts the online episodes from 0."""
        row = np.concatenate([observation, action, next_observation, [reward, terminal, -np.inf, 0]])
        self._rows[self.size] = upload(row, self.device)
        self._episodes[self.size].fill_(self._dataset_episodes + episode)
        self.size += 1

    def extend(self, rows: Rows, episodes: Tensor) -> None:
        """Whole episodes. `episodes` numbers them from 0."""
        added = slice(self.size, self.size + len(episodes))
        for column, values in zip(self._split(self._rows[added]), rows, strict=True):
            column.copy_(values)
        self._episodes[added] = episodes.to(self.device) + self._episodes[: self.size].max() + 1
        self.size = added.stop

    def newest_of(self, env: int, count: int) -> Rows:
        """A writable view of that environment's last `count` steps."""
        own = self._rows[self.dataset_size + env : self.size : self.envs]
        return self._split(own[len(own) - count :])

    def online_state(self) -> dict[str, Tensor]:
        online = slice(self.dataset_size, self.size)
        return {
            "online_rows": self._rows[online].to("cpu", copy=True),
            "online_episodes": (self._episodes[online] - self._dataset_episodes).cpu(),
        }

    def restore(self, state: dict[str, Tensor]) -> None:
        self.size = self.dataset_size + len(state["online_rows"])
        self._rows[self.dataset_size : self.size] = state["online_rows"]
        self._episodes[self.dataset_size : self.size] = state["online_episodes"] + self._dataset_episodes
