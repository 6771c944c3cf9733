"""Implicit Q-learning: values from an upper expectile, and a policy that clones the better actions."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from o2o import losses
from o2o.agents.base import Agent, Metrics
from o2o.agents.optimizer import Adam
from o2o.nets.policy import ClippedActor
from o2o.replay import Batch
from o2o.validation import NonNegative, Positive, Whole


class IQL(Agent):
    actor_type = ClippedActor

    def __init__(
        self,
        *,
        expectile: Annotated[Positive, Field(lt=1)],
        inverse_temperature: NonNegative,
        largest_weight: Positive,
        actor_decay_steps: Whole,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.expectile, self.inverse_temperature = expectile, inverse_temperature
        self.largest_weight, self.actor_decay_steps = largest_weight, actor_decay_steps
        self.value = self.build_ensemble(members=1, action_size=0)
        self.value_optimizer = Adam(self.value.parameters(), self.critic_settings.learning_rate)

    def state_value(self, observation: Tensor) -> Tensor:
        return self.value.values(observation, observation[:, :0])[0]

    def data_value(self, batch: Batch) -> Tensor:
        """min Q̄(s, a)."""
        if batch.kept is not None:
            return batch.kept
        return self.target_critic.values(batch.observation, batch.action).amin(0)

    def as_seen(self, raw: Batch) -> Batch:
        """As published, V and the actor both read the target from before its step."""
        batch = super().as_seen(raw)
        return batch._replace(kept=self.data_value(batch))

    def advantage(self, batch: Batch) -> Tensor:
        """min Q̄(s, a) − V(s), with a gradient for V alone."""
        return self.data_value(batch) - self.state_value(batch.observation)

    def value_loss(self, batch: Batch) -> Tensor:
        return losses.expectile_loss(self.advantage(batch), self.expectile)

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        with torch.no_grad():
            target = batch.reward + batch.discount * self.state_value(batch.next_observation)
        squared_error, metrics = self.regression(batch, target)
        return squared_error.sum(), metrics

    def actor_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        with torch.no_grad():
            weight = losses.advantage_weight(
                self.advantage(batch), self.inverse_temperature, self.largest_weight
            )
        policy = self.actor(batch.observation)
        loss = -(weight * policy.log_density(batch.action, self.view.counted(batch))).mean()
        metrics = {"actor/weight": weight.mean(), "actor/std": policy.log_std.detach().exp().mean()}
        loss, cloning_metrics = self.with_cloning(loss, policy.mode(), batch)
        return loss, metrics | cloning_metrics

    def update_critic(self, batch: Batch) -> Metrics:
        value_loss = self.value_loss(batch)
        self.value_optimizer.minimize(value_loss)
        return super().update_critic(batch) | {"value/loss": value_loss.detach()}

    def update_actor(self, batch: Batch) -> Metrics:
        loss, metrics = self.actor_loss(batch)
        optimizer, steps = self.actor_optimizer, self.actor_decay_steps
        optimizer.minimize(loss, losses.cosine_decay(optimizer.steps_taken, steps) if steps else 1.0)
        return metrics
