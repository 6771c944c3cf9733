"""Fine-tuning with the trust check: the frozen pretrained value where it holds, optimism elsewhere."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from torch import Tensor

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.calql import CalQL
from o2o.agents.strides import only
from o2o.nets.modes import frozen_copy
from o2o.nets.policy import Sampled
from o2o.replay import Batch
from o2o.validation import NonNegative, NumberOrInfinite

GATED, CHECKED = 0, -1  # the critic's outputs; with only one, they coincide
AUTO_BETA_SHARE = 0.1  # the published 50 is a tenth of the span of AntMaze's returns


class TrustChecked(CalQL):
    """Cal-QL's penalty, with a gated value in the critic's target, the actor's objective, or both.

    An ensemble that learns from the gated target comes to confirm the reference, however wrong it is. So
    with `check="independent"` each member has a second output, which never bootstraps through the
    reference, and the check reads that one. With `gate="actor"` no target is gated, and one output serves.

    With `check="online"` that output's loss takes online rows only, since the dataset can but confirm the
    reference that was fitted to it.

    The optimistic value is the upper end of the checked interval. `optimism="compounding"` takes it from the
    gated output instead, where σ is added again at every backup.

    Where the reference holds, so does the actor that was trained on it: `trusted_anchor_weight` keeps that.
    """

    value_range: Tensor
    without_pretraining: Mapping[str, tuple[Any, str]] = {
        **CalQL.without_pretraining,
        "beta": (0, "the reference is then an untrained network"),
        "trusted_anchor_weight": CalQL.without_pretraining["anchor_weight"],
    }

    def __init__(
        self,
        *,
        beta: Annotated[NumberOrInfinite, Field(ge=0)] | Literal["auto"],
        gate: Literal["target", "actor", "both"],
        check: Literal["independent", "online", "self"],
        optimism: Literal["one_step", "compounding"],
        anchor_weight: NonNegative = 0.0,
        trusted_anchor_weight: NonNegative = 0.0,
        **settings: Any,
    ) -> None:
        super().__init__(critic_outputs=1 if check == "self" or gate == "actor" else 2, **settings)
        if beta == "auto":
            beta = self.derived_settings["beta"] = AUTO_BETA_SHARE * self.problem.return_span
        self.beta, self.gate = float(beta), gate
        self.register_buffer("value_range", self.log_alpha.new_tensor(self.problem.value_range))
        self._optimistic_output = CHECKED if optimism == "one_step" else GATED
        self.reference = frozen_copy(self.target_critic)
        # With β = 0 there is no check to keep from the dataset, and no state to hold the actor at.
        self._checks_online = check == "online" and self.critic.outputs > 1 and self.beta > 0
        self.anchor_weight = anchor_weight
        self.trusted_anchor_weight = trusted_anchor_weight if self.beta > 0 else 0.0
        if self.anchor_weight or self.trusted_anchor_weight:
            self.hold_to_pretrained(self.anchor_weights)

    def take_over(self, pretrained: Mapping[str, Tensor]) -> None:
        super().take_over(pretrained)
        self.reference.load_state_dict(self.critic.state_dict())

    def gated_value(self, q: Tensor, ask_reference: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        """The value [N, B] and where it is the reference's, from two ensembles' [H, E, N, B]."""
        optimistic = losses.optimistic_value(q[self._optimistic_output], self.value_range)
        if self.beta == 0:  # nothing can be trusted, so the reference's pass is saved
            return optimistic, torch.zeros_like(optimistic, dtype=torch.bool)
        reference = ask_reference()[0].mean(0)
        trusted = losses.is_trusted(q.detach()[CHECKED], reference.detach(), self.beta)
        return torch.where(trusted, reference, optimistic), trusted

    def _what_is_checked(self, observation: Tensor, action: Tensor) -> tuple[Tensor, Tensor]:
        """The live ensemble's checked output [E, B] and the reference [B], without gradient."""
        inputs = observation, action.unsqueeze(0)
        return self.critic.score(*inputs)[CHECKED, :, 0], self.reference.score(*inputs)[0, :, 0].mean(0)

    def anchor_weights(self, observation: Tensor, pretrained_action: Tensor) -> Tensor | float:
        if not self.trusted_anchor_weight:
            return self.anchor_weight
        trusted = losses.is_trusted(*self._what_is_checked(observation, pretrained_action), self.beta)
        return self.anchor_weight + self.trusted_anchor_weight * trusted

    def _learnable(self, q: Tensor, from_dataset: Tensor) -> Tensor:
        """`q` [H, E, B], with no gradient at the rows that the checked output is not to learn from."""
        if not self._checks_online:
            return q
        return torch.stack([q[GATED], torch.where(from_dataset > 0, q[CHECKED].detach(), q[CHECKED])])

    def values_and_soft_maximum(
        self, batch: Batch, at_next: Sampled, rows: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        q, soft_max = super().values_and_soft_maximum(batch, at_next, rows)
        return self._learnable(q, batch.from_dataset), self._learnable(
            soft_max, only(rows, batch.from_dataset)
        )

    def values_and_penalty(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Tensor | float, Metrics]:
        q, penalty, metrics = super().values_and_penalty(batch, at_next)
        return self._learnable(q, batch.from_dataset), penalty, metrics

    @torch.no_grad()
    def diagnose(self, observation: Tensor) -> Metrics:
        """What the check sees at the policy's deterministic action."""
        observation = self.standardize(observation)
        checked, reference = self._what_is_checked(observation, self.actor(observation).mode())
        return {
            "reference": reference,
            "sigma": losses.mean_and_std(checked)[1],
            "trusted": losses.is_trusted(checked, reference, self.beta),
            "beta": torch.tensor(self.beta, dtype=torch.float64),
        }

    def update_critic(self, batch: Batch) -> Metrics:
        losses.widen_range(self.value_range, batch.reward, batch.discount, self.gamma)
        return super().update_critic(batch)

    def next_values(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Metrics]:
        if self.gate == "actor":
            return super().next_values(batch, next_actions)
        q = self.target_critic.score(batch.next_observation, next_actions)
        value, trusted = self.gated_value(
            q, lambda: self.reference.score(batch.next_observation, next_actions)
        )
        chosen = value.argmax(0, keepdim=True)
        metrics = {
            "trust/fraction": trusted.gather(0, chosen).float().mean(),
            "trust/std": losses.mean_and_std(q[CHECKED])[1].gather(0, chosen).mean(),
        }
        checking = only(self.draw_members(self.backup.members) if self.backup.members else None, q[1:], 1)
        return torch.cat([value.unsqueeze(0), checking.amin(1)]), metrics

    def actor_value(self, observation: Tensor, action: Tensor) -> tuple[Tensor, Metrics]:
        if self.gate == "target":
            return super().actor_value(observation, action)
        actions = action.unsqueeze(0)
        value, trusted = self.gated_value(
            self.critic(observation, actions), lambda: self.reference(observation, actions)
        )
        name = "trust/fraction" if self.gate == "actor" else "trust/actor_fraction"
        return value[0], {name: trusted.float().mean()}
