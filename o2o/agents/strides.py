"""Strides buy time with variance: a costly term takes only some rows, and keeps its expectation."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from o2o.agents.metrics import Metrics, critic_metrics
from o2o.errors import O2OError
from o2o.nets.policy import Sampled
from o2o.replay import Batch


def only(rows: Tensor | None, tensor: Tensor, axis: int = 0) -> Tensor:
    """None is all rows."""
    return tensor if rows is None else tensor.index_select(axis, rows)


class Target(NamedTuple):
    value: Tensor  # [H, B]
    exact: Tensor  # [H, b], with none of a stride's noise in it
    rows: Tensor | None  # which b those are

    def metrics(self, q: Tensor) -> Metrics:
        return critic_metrics(only(self.rows, q[0].detach(), 1), self.exact[0])


class Stride:
    def __init__(self, name: str, every: int, batch_size: int, generator: torch.Generator) -> None:
        if every > (most := max(1, batch_size // 2)):
            raise O2OError(f"{name} must be at most {most}, got {every}.")
        self.every, self._generator = every, generator

    def rows(self, size: int) -> Tensor | None:
        """The dataset's rows come first, so evenly spaced ones keep the batch's mix.

        The random start gives every row the same chance, whatever the stride divides.
        """
        if self.every == 1:
            return None
        start = torch.randint(size, (1,), generator=self._generator, device=self._generator.device)
        return (start + torch.arange(0, size, self.every, device=start.device)) % size

    def best(
        self, targets: Callable[[Batch, Sampled], tuple[Tensor, Metrics]], batch: Batch, at_next: Sampled
    ) -> tuple[Target, Metrics]:
        """The maximum of `targets` [H, N, B] over the next actions.

        With a stride, each row takes its first action. A few add what the best one gains, and they add it
        for the rows that were skipped as well.
        """
        size = len(batch.reward)
        rows = self.rows(size) if len(at_next.actions) > 1 else None
        if rows is None:
            each, metrics = targets(batch, at_next)
            return Target(best := each.amax(1), best, None), metrics
        first = targets(batch, Sampled(*(part[:1] for part in at_next)))[0][:, 0]
        each, metrics = targets(batch.only(rows), Sampled(*(only(rows, part, 1) for part in at_next)))
        best = each.amax(1)
        return Target(
            first.index_add(1, rows, best - each[:, 0], alpha=size / len(rows)), best, rows
        ), metrics
