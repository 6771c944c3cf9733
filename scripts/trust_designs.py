"""Designs for the trust check that docs/results.md compares with the default. `trust_study.py` runs them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.calql import CalQL
from o2o.agents.sac import Sampled
from o2o.agents.trust import CHECKED, GATED, TrustChecked
from o2o.nets.ensemble import Ensemble
from o2o.replay import Batch

PRIOR_FEATURES = 64
PRIOR_STD = 25.0  # β/2, so that a state with no data can't be trusted


class MaskedCalQL(CalQL):
    """Each member's TD error counts on its own half of the rows, chosen by a hash of the observation."""

    mask_hash: Tensor

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        weights = torch.randn(self.critic.members, self.problem.observation_size, generator=self._initializer)
        self.register_buffer("mask_hash", weights.to(self.device))

    def values_and_penalty(self, batch: Batch, at_next: Sampled) -> tuple[Tensor, Tensor | float, Metrics]:
        q, penalty, metrics = super().values_and_penalty(batch, at_next)
        kept = (1e4 * (self.mask_hash.unsqueeze(1) * batch.observation).sum(-1)).sin() > 0
        return q.detach() + 2 * kept * (q - q.detach()), penalty, metrics


class MaskedTrust(MaskedCalQL, TrustChecked):
    pass


class EnsembleWithPriors(Ensemble):
    """Adds a fixed random function, a sum of sines, to each member."""

    frequencies: Tensor
    phases: Tensor
    amplitudes: Tensor

    def draw_priors(self, generator: torch.Generator) -> None:
        members, inputs, _ = self.weights[0].shape
        amplitude = PRIOR_STD * (2 / PRIOR_FEATURES) ** 0.5
        for name, tensor in {
            "frequencies": torch.randn(members, inputs, PRIOR_FEATURES, generator=generator) / inputs**0.5,
            "phases": 6.2832 * torch.rand(members, 1, PRIOR_FEATURES, generator=generator),
            "amplitudes": amplitude * torch.randn(members, PRIOR_FEATURES, 1, generator=generator),
        }.items():
            self.register_buffer(name, tensor.to(self.weights[0].device))

    def forward(self, observation: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.cat([observation.expand(*actions.shape[:-1], -1), actions], -1).flatten(-3, -2)
        features = torch.baddbmm(self.phases, inputs.expand(self.members, -1, -1), self.frequencies).sin()
        priors = (features @ self.amplitudes).squeeze(-1).unflatten(-1, (-1, len(observation)))
        return super().forward(observation, actions) + priors

    def in_blocks(self, observation: Tensor, actions: Tensor) -> Tensor:
        return self(observation, actions)


class PriorCalQL(CalQL):
    ensemble_type = EnsembleWithPriors

    def build_ensemble(self, members: int, action_size: int, outputs: int = 1) -> Ensemble:
        ensemble = super().build_ensemble(members, action_size, outputs)
        assert isinstance(ensemble, EnsembleWithPriors)
        ensemble.draw_priors(self._initializer)
        return ensemble


class PriorTrust(PriorCalQL, TrustChecked):
    pass


class TwoChains(TrustChecked):
    """Algorithm 1's interval: from the ungated output's minimum up to the gated one's μ + σ."""

    def gated_value(self, q: Tensor, ask_reference: Callable[[], Tensor]) -> tuple[Tensor, Tensor]:
        lower, upper = q[CHECKED].amin(0), losses.optimistic_value(q[GATED], self.value_range)
        reference = ask_reference()[0].mean(0)
        trusted = (lower >= reference - self.beta / 2) & (upper <= reference + self.beta / 2)
        return torch.where(trusted, reference, upper), trusted


class TrustedCloning(TrustChecked):
    """The actor clones only those of the dataset's actions at which the reference is trusted."""

    def with_cloning(self, loss: Tensor, mode: Tensor, batch: Batch) -> tuple[Tensor, Metrics]:
        inputs = batch.observation, batch.action.unsqueeze(0)
        reference = self.reference.score(*inputs)[0].mean(0)
        trusted = losses.is_trusted(self.critic.score(*inputs)[CHECKED], reference, self.beta)[0]
        return super().with_cloning(loss, mode, batch._replace(from_dataset=batch.from_dataset * trusted))
