"""ReBRAC: TD3 with the distance from the data's actions charged to the actor and to the target."""

from typing import Any

import torch
from torch import Tensor

from o2o.agents.base import Agent, Metrics
from o2o.errors import O2OError
from o2o.nets.modes import frozen_copy
from o2o.nets.policy import TanhActor
from o2o.replay import Batch
from o2o.validation import NonNegative

LARGEST_TARGET_NOISE = 0.5


class ReBRAC(Agent):
    actor_type = TanhActor

    def __init__(
        self,
        *,
        actor_penalty: NonNegative,
        critic_penalty: NonNegative,
        target_noise: NonNegative,
        exploration_noise: NonNegative,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if critic_penalty and (self.gait or self.chunk > 1):
            raise O2OError(
                "algo.critic_penalty must be 0 with a gait or chunks: the data has no such next action."
            )
        self.actor_penalty, self.critic_penalty = actor_penalty, critic_penalty
        self.target_noise, self.exploration_noise = target_noise, exploration_noise
        self.reads_next_action = critic_penalty > 0
        self.target_actor = frozen_copy(self.actor)
        self._target_parameters += self.target_actor.parameters()
        self._live_parameters += self.actor.parameters()

    def _noise_like(self, action: Tensor) -> Tensor:
        return torch.randn(*action.shape, generator=self.generator, device=self.device)

    def exploring_action(self, observation: Tensor) -> Tensor:
        action = self.actor(observation).mode()
        return (action + self.exploration_noise * self._noise_like(action)).clamp(-1, 1)

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        with torch.no_grad():
            action = self.target_actor(batch.next_observation).mode()
            noise = self.target_noise * self._noise_like(action)
            action = (action + noise.clamp(-LARGEST_TARGET_NOISE, LARGEST_TARGET_NOISE)).clamp(-1, 1)
            value = self.target_critic.values(batch.next_observation, action).amin(0)
            if self.critic_penalty:
                assert batch.next_action is not None
                value = value - self.critic_penalty * (action - batch.next_action).square().sum(-1)
            target = batch.reward + batch.discount * value
        squared_error, metrics = self.regression(batch, target)
        return squared_error.sum(), metrics

    def actor_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        action = self.actor(batch.observation).mode()
        q = self.critic.values(batch.observation, action).amin(0)
        distance = (action - batch.action).square().sum(-1).mean()
        loss = self.actor_penalty * distance - q.mean() / q.detach().abs().mean().clamp_min(1e-8)
        loss, metrics = self.with_cloning(loss, action, batch)
        return loss, metrics | {"actor/loss": loss.detach(), "actor/distance": distance.detach()}
