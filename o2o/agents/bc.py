"""Behaviour cloning, with a critic that values the cloned policy for whatever fine-tunes it."""

from typing import Any, Literal

import torch
from torch import Tensor

from o2o.agents.base import Agent, Metrics
from o2o.agents.optimizer import Adam
from o2o.agents.terms import squared_errors, worth_imitating
from o2o.nets.policy import ClippedActor, Point, TanhActor
from o2o.replay import Batch

OTHER_ACTORS = {"iql": ClippedActor, "rebrac": TanhActor}


class BC(Agent):
    """The actor never reads the critic. Online, it also clones its own episodes that didn't fail."""

    def __init__(self, *, actor_of: Literal["iql", "rebrac"] | None, **settings: Any) -> None:
        if actor_of:
            self.actor_type = OTHER_ACTORS[actor_of]
        super().__init__(**settings)
        # Fine-tuning takes over `actor_optimizer`, whose steps these small gradients would lengthen.
        self.cloning_optimizer = Adam(
            self.actor.parameters(), self.actor_settings.learning_rate, self.actor_decay
        )

    def exploring_action(self, observation: Tensor) -> Tensor:
        policy = self.actor(observation)
        return policy.mode() if isinstance(policy, Point) else policy.sample(1, self.generator)[0][0]

    def critic_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        with torch.no_grad():
            next_action = self.exploring_action(batch.next_observation)
            value = self.target_critic.values(batch.next_observation, next_action).mean(0)
        squared_error, metrics = self.regression(batch, batch.reward + batch.discount * value)
        return squared_error.sum(), metrics

    def actor_loss(self, batch: Batch) -> tuple[Tensor, Metrics]:
        policy, rows = self.actor(batch.observation), worth_imitating(batch, self.problem)
        errors = squared_errors(policy.mode(), batch, self.view) * rows
        loss = error = errors.sum() / rows.sum().clamp_min(1)
        if hasattr(policy, "log_std"):  # it explores as widely as the data strays from it
            loss = loss + (policy.log_std.exp() - error.detach().sqrt()).square().mean()
        loss, metrics = self.with_cloning(loss, policy.mode(), batch)
        return loss, metrics | {"imitation/error": error.detach()}

    def update_actor(self, batch: Batch) -> Metrics:
        loss, metrics = self.actor_loss(batch)
        # With nothing to clone, the weights' decay would be all that acts.
        self.cloning_optimizer.minimize(loss, worth_imitating(batch, self.problem).amax())
        return metrics
