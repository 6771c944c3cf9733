"""Soft actor-critic over a Q-ensemble, with a backup from the best of several sampled actions."""

import math
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

from o2o.agents.base import Agent, Metrics, critic_metrics
from o2o.agents.optimizer import Adam
from o2o.agents.settings import BackupSettings, EntropySettings
from o2o.errors import check_count
from o2o.replay import Batch
from o2o.validation import Count


class Sampled(NamedTuple):
    """Actions [N, B, A] and their log-densities [N, B]."""

    actions: Tensor
    log_density: Tensor


class Targets(NamedTuple):
    unbiased: Tensor  # [H, B]
    exact: Tensor  # [H, b]
    rows: Tensor | None  # which b those are; None is all


def only(rows: Tensor | None, tensor: Tensor, axis: int = 0) -> Tensor:
    return tensor if rows is None else tensor.index_select(axis, rows)


class SAC(Agent):
    settings_taken_over = ("entropy.initial_weight",)

    def __init__(
        self,
        *,
        entropy: EntropySettings,
        backup: BackupSettings,
        sampled_actions: Count,
        actor_objective: Literal["min", "mean"],
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if backup.members is not None:
            check_count("algo.backup.members", backup.members, at_most=self.critic.members)
        self.check_stride("algo.backup.stride", backup.stride)
        self.backup, self.sampled_actions, self.actor_objective = backup, sampled_actions, actor_objective
        self.target_entropy = entropy.target_per_dimension * self.problem.action_size
        self.log_alpha = nn.Parameter(torch.tensor(math.log(entropy.initial_weight), device=self.device))
        self.alpha_optimizer = Adam([self.log_alpha], entropy.learning_rate)

    def check_stride(self, name: str, stride: int) -> None:
        check_count(name, stride, at_most=max(1, self.batch_size // 2))

    def strided_rows(self, size: int, stride: int) -> Tensor:
        """The dataset's rows come first, so evenly spaced ones keep the batch's mix.

        The random start gives every row the same chance, whatever the stride divides.
        """
        start = torch.randint(size, (1,), generator=self.generator, device=self.device)
        return (start + torch.arange(0, size, stride, device=self.device)) % size

    @torch.no_grad()
    def sample_actions(self, observation: Tensor) -> Sampled:
        return Sampled(*self.actor(observation).sample(self.sampled_actions, self.generator))

    def draw_members(self, count: int | None) -> Tensor:
        """Distinct members, the same for a whole minibatch."""
        noise = torch.rand(self.critic.members, generator=self.generator, device=self.device)
        return noise.argsort()[:count]

    def draw_backup_members(self) -> Tensor:
        return self.draw_members(self.backup.members)

    def next_values(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Metrics]:
        """The value [H, N, B] that each critic output bootstraps from, for each next action."""
        if self.backup.members is None:
            q = self.target_critic.score(batch.next_observation, next_actions)
        else:
            members = self.draw_backup_members()
            q = self.target_critic.score_members(members, batch.next_observation, next_actions)
        return q.amin(1), {}

    def actor_value(self, observation: Tensor, action: Tensor) -> tuple[Tensor, Metrics]:
        """The value [B] that the actor maximises."""
        q = self.critic.values(observation, action)
        return q.amin(0) if self.actor_objective == "min" else q.mean(0), {}

    def learnable(self, q: Tensor, from_dataset: Tensor) -> Tensor:
        """`q` [H, E, B], with no gradient at the rows that an output is not to learn from."""
        return q

    def values_and_penalty(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Tensor | float, Metrics]:
        """Q [H, E, B] at the batch's actions, and a term to add to the critic's loss."""
        q = self.critic(batch.observation, batch.action.unsqueeze(0))[:, :, 0]
        return self.learnable(q, batch.from_dataset), 0.0, {}

    def _soft_next_values(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Metrics]:
        values, metrics = self.next_values(batch, at_next.actions)
        return values - self.log_alpha.exp() * at_next.log_density if self.backup.entropy else values, metrics

    @torch.no_grad()
    def targets(self, batch: Batch, at_next: Sampled) -> tuple[Targets, Metrics]:
        """With a stride, each row bootstraps from its first action. A few add what the best one gains.

        They add it for the rows that were skipped as well, so every row's target keeps its expectation.
        """
        if self.backup.stride == 1 or self.sampled_actions == 1:
            values, metrics = self._soft_next_values(batch, at_next)
            exact = torch.addcmul(batch.reward, batch.discount, values.amax(1))
            return Targets(exact, exact, None), metrics
        size = len(batch.reward)
        rows = self.strided_rows(size, self.backup.stride)
        few = batch.only(rows)
        first = self._soft_next_values(batch, Sampled(*(part[:1] for part in at_next)))[0][:, 0]
        values, metrics = self._soft_next_values(few, Sampled(*(only(rows, part, 1) for part in at_next)))
        best = values.amax(1)
        estimate = first.index_add(1, rows, best - values[:, 0], alpha=size / len(rows))
        unbiased = torch.addcmul(batch.reward, batch.discount, estimate)
        return Targets(unbiased, torch.addcmul(few.reward, few.discount, best), rows), metrics

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        at_next = self.sample_actions(batch.next_observation)
        (target, exact, rows), backup_metrics = self.targets(batch, at_next)
        q, penalty, penalty_metrics = self.values_and_penalty(batch, at_next)
        squared_error = (q - target.unsqueeze(1)).square().mean(-1)
        # What is logged has none of the stride's noise in it.
        seen = only(rows, q[0].detach(), 1)
        error = squared_error[0] if rows is None else (seen - exact[0]).square().mean(-1)
        metrics = critic_metrics(seen, exact[0], error)
        return squared_error.sum() + penalty, metrics | backup_metrics | penalty_metrics

    def actor_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        policy = self.actor(batch.observation)
        actions, log_density = policy.sample(1, self.generator)
        value, metrics = self.actor_value(batch.observation, actions[0])
        entropy = -log_density.mean()
        loss = -self.log_alpha.detach().exp() * entropy - value.mean()
        loss, cloning_metrics = self.with_cloning(loss, policy.mode(), batch)
        return loss, metrics | cloning_metrics | {
            "actor/loss": loss.detach(),
            "actor/entropy": entropy.detach(),
        }

    def alpha_loss(self, entropy: Tensor) -> Tensor:
        return self.log_alpha * (entropy - self.target_entropy)

    def update_actor(self, batch: Batch) -> Metrics:
        metrics = super().update_actor(batch)
        self.alpha_optimizer.minimize(self.alpha_loss(metrics["actor/entropy"]))
        return metrics | {"actor/alpha": self.log_alpha.detach().exp()}
