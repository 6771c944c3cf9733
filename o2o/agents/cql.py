"""Conservative Q-learning: SAC with a penalty on the values of actions outside the data."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.optimizer import Adam
from o2o.agents.sac import SAC
from o2o.agents.settings import PenaltySettings
from o2o.agents.strides import Stride, only
from o2o.nets.policy import Sampled
from o2o.replay import Batch

INITIAL_LOG_DUAL = 1.0
LARGEST_DUAL = 1e6


class Candidates(NamedTuple):
    """For the b penalised rows: uniform actions, then the policy's at s and at s′."""

    observation: Tensor  # [b, O]
    actions: Tensor  # [3N, b, A]
    log_density: Tensor  # [3N, b]
    floor: Tensor  # [3N, b]


class CQL(SAC):
    learns_in_bfloat16 = True

    def __init__(self, *, penalty: PenaltySettings, **settings: Any) -> None:
        super().__init__(**settings)
        self.critic_settings.check_has("algo.penalty.members", penalty.members)
        self.penalty_stride = Stride("algo.penalty.stride", penalty.stride, self.batch_size, self.generator)
        self.penalty = penalty
        self.log_dual = nn.Parameter(torch.tensor(INITIAL_LOG_DUAL, device=self.device))
        self.dual_optimizer = Adam([self.log_dual], penalty.dual_learning_rate)

    def policy_floor(self, batch: Batch) -> Tensor:
        """The value [B] below which the policy's actions are not pushed."""
        return torch.full_like(batch.reward, -math.inf)

    def candidates(self, batch: Batch, at_next: Sampled, rows: Tensor | None = None) -> Candidates:
        observation = only(rows, batch.observation)
        here = self.sample_actions(observation)
        uniform = torch.empty_like(here.actions).uniform_(-1, 1, generator=self.generator)
        uniform_density = torch.full_like(here.log_density, -self.problem.action_size * math.log(2))
        floor = only(rows, self.policy_floor(batch)).expand_as(here.log_density)
        candidates = Candidates(
            observation,
            torch.cat([uniform, here.actions, only(rows, at_next.actions, 1)]),
            torch.cat([uniform_density, here.log_density, only(rows, at_next.log_density, 1)]),
            torch.cat([torch.full_like(floor, -math.inf), floor, floor]),
        )
        if self.penalty.importance_sampling:
            return candidates
        return self._unweighted(candidates, only(rows, batch.action))

    def _unweighted(self, candidates: Candidates, data_action: Tensor) -> Candidates:
        """The data's action joins them, and the soft maximum is of their plain mean."""
        actions = torch.cat([candidates.actions, data_action.unsqueeze(0)])
        floor = torch.cat([candidates.floor, torch.full_like(candidates.floor[:1], -math.inf)])
        offset = torch.full_like(floor, self.penalty.temperature * math.log(len(actions)))
        return Candidates(candidates.observation, actions, offset, floor)

    def _values_with(
        self, batch: Batch, states: Tensor, extra: Tensor, critic: Callable[..., Tensor]
    ) -> tuple[Tensor, Tensor]:
        """In one pass, Q at the batch's actions, and at `extra` [..., N, b, A] in `states` [b, O]."""
        count, rows = extra.shape[-3:-1]
        observations = torch.cat([batch.observation, *[states] * count])
        actions = torch.cat([batch.action.expand(*extra.shape[:-3], -1, -1), extra.flatten(-3, -2)], -2)
        q = critic(observations, actions.unsqueeze(-3)).squeeze(2)
        data_q, extra_q = q.split([len(batch.action), count * rows], -1)
        return data_q, extra_q.unflatten(-1, (count, rows))

    def full_backward(self, batch: Batch, candidates: Candidates) -> tuple[Tensor, Tensor]:
        """Q [H, E, B] at the batch's actions, and the candidates' soft maximum [H, E, b]."""
        states, actions, log_density, floor = candidates
        q, scores = self._values_with(batch, states, actions, self.critic.in_blocks)
        logits = losses.candidate_logits(scores, floor, log_density, self.penalty.temperature)
        return q, losses.soft_maximum(logits, self.penalty.temperature)

    def sampled_backward(self, batch: Batch, candidates: Candidates) -> tuple[Tensor, Tensor]:
        """The same values, with an unbiased gradient through one drawn candidate per row and member."""
        states, actions, log_density, floor = candidates
        scores = self.critic.score(states, actions)
        logits = losses.candidate_logits(scores, floor, log_density, self.penalty.temperature)
        outputs, members, _, rows = scores.shape
        uniform = torch.rand(outputs, members, rows, generator=self.generator, device=self.device)
        index, weight = losses.draw_candidate(logits, scores >= floor, uniform)
        drawn = actions[index.transpose(0, 1), torch.arange(rows, device=self.device)]
        q, drawn_q = self._values_with(batch, states, drawn, self.critic)
        drawn_q = drawn_q.diagonal(dim1=0, dim2=2).permute(2, 0, 1)  # each output at its own draw
        soft_max = losses.soft_maximum(logits, self.penalty.temperature)
        return q, torch.addcmul(soft_max, weight, drawn_q - drawn_q.detach())

    def values_and_soft_maximum(
        self, batch: Batch, at_next: Sampled, rows: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        backward = self.sampled_backward if self.penalty.backward == "sampled" else self.full_backward
        return backward(batch, self.candidates(batch, at_next, rows))

    def values_and_penalty(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Tensor | float, Metrics]:
        if not self.penalty.weight:
            return super().values_and_penalty(batch, at_next)
        rows = self.penalty_stride.rows(len(batch.action))
        q, soft_max = self.values_and_soft_maximum(batch, at_next, rows)
        gap = losses.conservative_gap(soft_max, only(rows, q, -1), self.penalty.lowest_gap)
        metrics, weight = {"penalty/gap": gap.detach().mean()}, self.penalty.weight
        if drawn := self.penalty.members:  # they stand for all, so the weight keeps its meaning
            gap, weight = gap.index_select(1, self.draw_members(drawn)), weight * self.critic.members / drawn
        if self.penalty.target_gap is None:
            return q, weight * gap.sum(), metrics
        dual = self.dual().detach()
        penalty = dual * weight * (gap - self.penalty.target_gap).sum()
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
