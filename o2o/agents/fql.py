"""Flow Q-learning: a flow clones the data, and a one-step policy stays near it while it maximises Q."""

from typing import Any, Literal

import torch
from torch import Tensor, nn

from o2o.agents.base import Agent, Metrics
from o2o.agents.optimizer import Adam
from o2o.nets.flow import OneStepActor, Sampling, Velocity
from o2o.replay import Batch
from o2o.validation import Count, NonNegative


class FQL(Agent):
    actor_type = OneStepActor

    def __init__(
        self,
        *,
        distillation_weight: NonNegative,
        flow_steps: Count,
        next_value: Literal["mean", "min"],
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.distillation_weight, self.flow_steps = distillation_weight, flow_steps
        self.next_value = next_value
        self.velocity = Velocity(
            observation_size=self.problem.observation_size,
            action_size=self.problem.action_size,
            hidden=self.actor_settings.hidden,
            generator=self._initializer,
            layer_norm=self.actor_settings.layer_norm,
        ).to(self.device)
        self.velocity_optimizer = Adam(
            self.velocity.parameters(), self.actor_settings.learning_rate, self.actor_decay
        )

    def policy(self) -> nn.Module:
        return Sampling(self.standardize, self.actor)

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        with torch.no_grad():
            next_action = self.actor(batch.next_observation).sample(1, self.generator)[0][0]
            next_q = self.target_critic.values(batch.next_observation, next_action)
            value = next_q.mean(0) if self.next_value == "mean" else next_q.amin(0)
            target = batch.reward + batch.discount * value
        squared_error, metrics = self.regression(batch, target)
        return squared_error.mean(), metrics

    def flow_loss(self, batch: Batch) -> Tensor:
        start = torch.randn(*batch.action.shape, generator=self.generator, device=self.device)
        time = torch.rand(len(start), 1, generator=self.generator, device=self.device)
        velocity = self.velocity(batch.observation, start.lerp(batch.action, time), time)
        return self.cloning_errors(velocity - (batch.action - start), batch).mean()

    def actor_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        policy = self.actor(batch.observation)
        noise = policy.noise(self.generator)
        action = policy.unclipped(noise)
        distance = (action - self.velocity.follow(batch.observation, noise, self.flow_steps)).square().mean()
        value = self.critic.values(batch.observation, action.clamp(-1, 1)).mean()
        loss, metrics = self.with_cloning(self.distillation_weight * distance - value, policy.mode(), batch)
        return loss, metrics | {"actor/distillation_error": distance.detach()}

    def update_actor(self, batch: Batch) -> Metrics:
        metrics = super().update_actor(batch)
        flow_loss = self.flow_loss(batch)
        self.velocity_optimizer.minimize(flow_loss)
        return metrics | {"flow/loss": flow_loss.detach()}
