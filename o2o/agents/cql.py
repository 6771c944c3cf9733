"""Conservative Q-learning: SAC with a penalty on the values of actions outside the data."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.optimizer import Adam
from o2o.agents.sac import SAC, Sampled
from o2o.agents.settings import PenaltySettings
from o2o.errors import check_count
from o2o.replay import Batch

INITIAL_LOG_DUAL = 1.0
LARGEST_DUAL = 1e6


class CQL(SAC):
    def __init__(self, *, penalty: PenaltySettings, **settings: Any) -> None:
        super().__init__(**settings)
        check_count("algo.penalty.stride", penalty.stride, at_most=max(1, self.batch_size // 2))
        self.penalty = penalty
        # Rows are drawn at random, but the dataset's come first: a stride keeps the mix of the two sources.
        self._penalised = slice(None, None, penalty.stride)
        self.log_dual = nn.Parameter(torch.tensor(INITIAL_LOG_DUAL, device=self.device))
        self.dual_optimizer = Adam([self.log_dual], penalty.dual_learning_rate)

    def policy_floor(self, batch: Batch) -> Tensor:
        """The value [B] below which the policy's actions are not pushed."""
        return torch.full_like(batch.reward, -math.inf)

    def candidates(self, batch: Batch, at_next: Sampled) -> tuple[Sampled, Tensor]:
        """For the b penalised rows: uniform actions, then the policy's at s and s′, and floors [3N, b]."""
        rows = self._penalised
        here = self.sample_actions(batch.observation[rows])
        uniform = torch.empty_like(here.actions).uniform_(-1, 1, generator=self.generator)
        uniform_density = torch.full_like(here.log_density, -self.problem.action_size * math.log(2))
        floor = self.policy_floor(batch)[rows].expand_as(here.log_density)
        return (
            Sampled(
                torch.cat([uniform, here.actions, at_next.actions[:, rows]]),
                torch.cat([uniform_density, here.log_density, at_next.log_density[:, rows]]),
            ),
            torch.cat([torch.full_like(floor, -math.inf), floor, floor]),
        )

    def _values_with(
        self, batch: Batch, extra: Tensor, critic: Callable[..., Tensor]
    ) -> tuple[Tensor, Tensor]:
        """In one pass, Q at the batch's actions, and at `extra` [..., N, b, A] in the penalised rows."""
        count, rows = extra.shape[-3:-1]
        observations = torch.cat([batch.observation, *[batch.observation[self._penalised]] * count])
        actions = torch.cat([batch.action.expand(*extra.shape[:-3], -1, -1), extra.flatten(-3, -2)], -2)
        q = critic(observations, actions.unsqueeze(-3)).squeeze(2)
        data_q, extra_q = q.split([len(batch.action), count * rows], -1)
        return data_q, extra_q.unflatten(-1, (count, rows))

    def full_backward(self, batch: Batch, candidates: Sampled, floor: Tensor) -> tuple[Tensor, Tensor]:
        """Q [H, E, B] at the batch's actions, and the candidates' soft maximum [H, E, b]."""
        q, scores = self._values_with(batch, candidates.actions, self.critic.in_blocks)
        logits = losses.candidate_logits(scores, floor, candidates.log_density, self.penalty.temperature)
        return q, losses.soft_maximum(logits, self.penalty.temperature)

    def sampled_backward(self, batch: Batch, candidates: Sampled, floor: Tensor) -> tuple[Tensor, Tensor]:
        """The same values, with an unbiased gradient through one drawn candidate per row and member."""
        scores = self.critic.score(batch.observation[self._penalised], candidates.actions)
        logits = losses.candidate_logits(scores, floor, candidates.log_density, self.penalty.temperature)
        outputs, members, _, rows = scores.shape
        uniform = torch.rand(outputs, members, rows, generator=self.generator, device=self.device)
        index, weight = losses.draw_candidate(logits, scores >= floor, uniform)
        # Contiguous, because torch.compile views the result where eager code would reshape it.
        drawn = candidates.actions[index.transpose(0, 1).contiguous(), torch.arange(rows, device=self.device)]
        q, drawn_q = self._values_with(batch, drawn, self.critic)
        drawn_q = drawn_q.diagonal(dim1=0, dim2=2).permute(2, 0, 1)  # each output at its own draw
        soft_max = losses.soft_maximum(logits, self.penalty.temperature)
        return q, soft_max + weight * (drawn_q - drawn_q.detach())

    def values_and_penalty(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Tensor | float, Metrics]:
        if not self.penalty.weight:
            return super().values_and_penalty(batch, at_next)
        backward = self.sampled_backward if self.penalty.backward == "sampled" else self.full_backward
        q, soft_max = backward(batch, *self.candidates(batch, at_next))
        gap = losses.conservative_gap(soft_max, q[..., self._penalised], self.penalty.lowest_gap)
        metrics = {"penalty/gap": gap.detach().mean()}
        if self.penalty.target_gap is None:
            return q, self.penalty.weight * gap.sum(), metrics
        dual = self.dual().detach()
        penalty = dual * self.penalty.weight * (gap - self.penalty.target_gap).sum()
        return q, penalty, metrics | {"penalty/dual": dual}

    def dual(self) -> Tensor:
        return self.log_dual.exp().clamp_max(LARGEST_DUAL)

    def dual_loss(self, excess_gap: Tensor) -> Tensor:
        return -self.dual() * self.penalty.weight * excess_gap

    def update_critic(self, batch: Batch) -> Metrics:
        metrics = super().update_critic(batch)
        if self.penalty.weight and self.penalty.target_gap is not None:
            self.dual_optimizer.minimize(self.dual_loss(metrics["penalty/gap"] - self.penalty.target_gap))
        return metrics
