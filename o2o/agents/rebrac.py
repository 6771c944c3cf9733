"""ReBRAC: TD3 with the distance from the data's actions charged to the actor and to the target."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor

from o2o.agents.base import Agent, Metrics
from o2o.errors import O2OError
from o2o.nets.layers import redraw_uniformly
from o2o.nets.modes import frozen_copy
from o2o.nets.policy import Actor, TanhActor
from o2o.replay import Batch
from o2o.validation import Count, NonNegative, Whole

LARGEST_TARGET_NOISE = 0.5
ACTOR_OUTPUT_BOUND, CRITIC_OUTPUT_BOUND = 1e-3, 3e-3


class ReBRAC(Agent):
    actor_type = TanhActor
    updates: Tensor  # of this phase

    def __init__(
        self,
        *,
        actor_penalty: NonNegative,
        critic_penalty: NonNegative,
        target_noise: NonNegative,
        exploration_noise: NonNegative,
        actor_every: Count = 1,
        penalty_halving_updates: Whole = 0,
        initialization: Literal["orthogonal", "uniform"] = "orthogonal",
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        if critic_penalty and (self.view.gait or self.view.chunk > 1):
            raise O2OError(
                "algo.critic_penalty must be 0 with a gait or chunks: the data has no such next action."
            )
        self.actor_penalty, self.critic_penalty = actor_penalty, critic_penalty
        self.target_noise, self.exploration_noise = target_noise, exploration_noise
        self.reads_next_action = critic_penalty > 0
        self.actor_every, self.penalty_halving_updates = actor_every, penalty_halving_updates
        if penalty_halving_updates:
            self.register_buffer("updates", torch.zeros((), dtype=torch.long, device=self.device))
        if initialization == "uniform":
            self._redraw_weights()
        self.target_actor = frozen_copy(self.actor)
        self._target_parameters += self.target_actor.parameters()
        self._live_parameters += self.actor.parameters()

    def _redraw_weights(self) -> None:
        redraw_uniformly(self.critic.weights, self.critic.biases, CRITIC_OUTPUT_BOUND, self._initializer)
        self.target_critic.load_state_dict(self.critic.state_dict())
        if isinstance(self.actor, Actor):  # another network keeps its own start
            redraw_uniformly(self.actor.weights, self.actor.biases, ACTOR_OUTPUT_BOUND, self._initializer)

    def take_over(self, pretrained: Mapping[str, Tensor]) -> None:
        super().take_over({name: tensor for name, tensor in pretrained.items() if name != "updates"})
        if not any(name.startswith("target_actor.") for name in pretrained):  # as after algo=bc
            self.target_actor.load_state_dict(self.actor.state_dict())

    def current_actor_penalty(self) -> Tensor | float:
        """It falls in a straight line to half, and stays there."""
        if not self.penalty_halving_updates:
            return self.actor_penalty
        return self.actor_penalty * (1 - 0.5 * (self.updates / self.penalty_halving_updates).clamp_max(1))

    def update_critic(self, batch: Batch) -> Metrics:
        if self.penalty_halving_updates:
            self.updates.add_(1)
        return super().update_critic(batch)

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
        distance = self.cloning_errors(action - batch.action, batch).sum(-1).mean()
        loss = self.current_actor_penalty() * distance - q.mean() / q.detach().abs().mean().clamp_min(1e-8)
        loss, metrics = self.with_cloning(loss, action, batch)
        return loss, metrics | {"actor/distance": distance.detach()}
