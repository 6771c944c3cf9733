"""Soft actor-critic over a Q-ensemble, with a backup from the best of several sampled actions."""

import math
from typing import Any, Literal

import torch
from torch import Tensor, nn

from o2o.agents.base import Agent, Metrics
from o2o.agents.optimizer import Adam
from o2o.agents.settings import BackupSettings, EntropySettings
from o2o.agents.strides import Stride
from o2o.nets.policy import Sampled
from o2o.replay import Batch
from o2o.validation import Count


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
        self.critic_settings.check_has("algo.backup.members", backup.members)
        self.backup_stride = Stride("algo.backup.stride", backup.stride, self.batch_size, self.generator)
        self.backup, self.sampled_actions, self.actor_objective = backup, sampled_actions, actor_objective
        self.target_entropy = entropy.target_per_dimension * self.problem.action_size
        self.log_alpha = nn.Parameter(torch.tensor(math.log(entropy.initial_weight), device=self.device))
        self.alpha_optimizer = Adam([self.log_alpha], entropy.learning_rate)

    @torch.no_grad()
    def sample_actions(self, observation: Tensor) -> Sampled:
        return Sampled(*self.actor(observation).sample(self.sampled_actions, self.generator))

    def draw_members(self, count: int | None) -> Tensor:
        """Distinct members, the same for a whole minibatch."""
        noise = torch.rand(self.critic.members, generator=self.generator, device=self.device)
        return noise.argsort()[:count]

    def next_values(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Metrics]:
        """The value [H, N, B] that each critic output bootstraps from, for each next action."""
        if self.backup.members is None:
            q = self.target_critic.score(batch.next_observation, next_actions)
        else:
            members = self.draw_members(self.backup.members)
            q = self.target_critic.score_members(members, batch.next_observation, next_actions)
        return q.amin(1), {}

    def actor_value(self, observation: Tensor, action: Tensor) -> tuple[Tensor, Metrics]:
        """The value [B] that the actor maximises."""
        q = self.critic.values(observation, action)
        return q.amin(0) if self.actor_objective == "min" else q.mean(0), {}

    def values_and_penalty(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Tensor | float, Metrics]:
        """Q [H, E, B] at the batch's actions, and a term to add to the critic's loss."""
        return self.critic(batch.observation, batch.action.unsqueeze(0))[:, :, 0], 0.0, {}

    @torch.no_grad()
    def targets(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Metrics]:
        """r + γ(Q̄(s′, a′) − α log π(a′|s′)) for each next action, as [H, N, B]."""
        values, metrics = self.next_values(batch, at_next.actions)
        if self.backup.entropy:
            values = values - self.log_alpha.exp() * at_next.log_density
        return torch.addcmul(batch.reward, batch.discount, values), metrics

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        at_next = self.sample_actions(batch.next_observation)
        target, backup_metrics = self.backup_stride.best(self.targets, batch, at_next)
        q, penalty, penalty_metrics = self.values_and_penalty(batch, at_next)
        squared_error = self.mean_squared_error(q, target.value.unsqueeze(1))
        return squared_error.sum() + penalty, target.metrics(q) | backup_metrics | penalty_metrics

    def actor_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        policy = self.actor(batch.observation)
        actions, log_density = policy.sample(1, self.generator)
        value, metrics = self.actor_value(batch.observation, actions[0])
        entropy = -log_density.mean()
        loss = -self.log_alpha.detach().exp() * entropy - value.mean()
        loss, cloning_metrics = self.with_cloning(loss, policy.mode(), batch)
        return loss, metrics | cloning_metrics | {"actor/entropy": entropy.detach()}

    def alpha_loss(self, entropy: Tensor) -> Tensor:
        return self.log_alpha * (entropy - self.target_entropy)

    def update_actor(self, batch: Batch) -> Metrics:
        metrics = super().update_actor(batch)
        self.alpha_optimizer.minimize(self.alpha_loss(metrics["actor/entropy"]))
        return metrics | {"actor/alpha": self.log_alpha.detach().exp()}
