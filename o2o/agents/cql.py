"""Conservative Q-learning: SAC with a penalty on the values of actions outside the data."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.optimizer import Adam
from o2o.agents.sac import SAC, Sampled
from o2o.agents.settings import PenaltySettings
from o2o.replay import Batch

INITIAL_LOG_DUAL = 1.0
LARGEST_DUAL = 1e6


class CQL(SAC):
    def __init__(self, *, penalty: PenaltySettings, **settings: Any) -> None:
        super().__init__(**settings)
        self.penalty = penalty
        self.log_dual = nn.Parameter(torch.tensor(INITIAL_LOG_DUAL, device=self.device))
        self.dual_optimizer = Adam([self.log_dual], penalty.dual_learning_rate)

    def policy_floor(self, batch: Batch) -> Tensor:
        """The value [B] below which the policy's actions are not pushed."""
        return torch.full_like(batch.reward, -math.inf)

    def candidates(self, batch: Batch, at_next: Sampled) -> tuple[Sampled, Tensor]:
        """Uniform actions, then the policy's at s and at s′, with each one's floor [3N, B]."""
        here = self.sample_actions(batch.observation)
        uniform = torch.empty_like(here.actions).uniform_(-1, 1, generator=self.generator)
        uniform_density = torch.full_like(here.log_density, -self.problem.action_size * math.log(2))
        floor = self.policy_floor(batch).expand_as(here.log_density)
        return (
            Sampled(
                torch.cat([uniform, here.actions, at_next.actions]),
                torch.cat([uniform_density, here.log_density, at_next.log_density]),
            ),
            torch.cat([torch.full_like(floor, -math.inf), floor, floor]),
        )

    def full_backward(self, batch: Batch, candidates: Sampled, floor: Tensor) -> tuple[Tensor, Tensor]:
        """Q at the batch's actions and the candidates' soft maximum, both [H, E, B]."""
        q = self.critic(batch.observation, torch.cat([batch.action.unsqueeze(0), candidates.actions]))
        logits = losses.candidate_logits(q[:, :, 1:], floor, candidates.log_density, self.penalty.temperature)
        return q[:, :, 0], losses.soft_maximum(logits, self.penalty.temperature)

    def sampled_backward(self, batch: Batch, candidates: Sampled, floor: Tensor) -> tuple[Tensor, Tensor]:
        """The same values, with an unbiased gradient through one drawn candidate per row and member."""
        scores = self.critic.score(batch.observation, candidates.actions)
        logits = losses.candidate_logits(scores, floor, candidates.log_density, self.penalty.temperature)
        outputs, members, _, rows = scores.shape
        uniform = torch.rand(outputs, members, rows, generator=self.generator, device=self.device)
        index, weight = losses.draw_candidate(logits, scores >= floor, uniform)
        drawn = candidates.actions[index.transpose(0, 1), torch.arange(rows, device=self.device)]
        q = self.critic(batch.observation, torch.cat([batch.action.expand(members, 1, -1, -1), drawn], 1))
        # Each output is differentiated at its own draw.
        drawn_q = q[:, :, 1:].diagonal(dim1=0, dim2=2).permute(2, 0, 1)
        soft_max = losses.soft_maximum(logits, self.penalty.temperature)
        return q[:, :, 0], soft_max + weight * (drawn_q - drawn_q.detach())

    def values_and_penalty(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Tensor | float, Metrics]:
        if not self.penalty.weight:
            return super().values_and_penalty(batch, at_next)
        backward = self.sampled_backward if self.penalty.backward == "sampled" else self.full_backward
        q, soft_max = backward(batch, *self.candidates(batch, at_next))
        gap = losses.conservative_gap(soft_max, q, self.penalty.lowest_gap)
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
