"""A user's own actors."""

import numpy as np
import torch
from torch import nn

from o2o.agents.calql import CalQL
from o2o.nets.policy import SquashedActor, SquashedGaussian


class LayeredActor(nn.Module):
    def __init__(self, *, observation_size, action_size, hidden, generator):
        super().__init__()
        layers = [nn.Linear(observation_size, 12), nn.LayerNorm(12), nn.Mish(), nn.Dropout(0.2)]
        layers += [nn.Linear(12, 12).requires_grad_(False), nn.BatchNorm1d(12)]
        self.net = nn.Sequential(*layers, nn.Linear(12, 2 * action_size))

    def forward(self, observation):
        return SquashedGaussian(*self.net(observation).chunk(2, -1))


class SmoothActor(SquashedActor):
    def _outputs(self, x):
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = nn.functional.silu(x @ weight + bias)
        return 30 * (x @ self.weights[-1] + self.biases[-1])


class HostActor(SquashedActor):
    """Branches outside PyTorch, and seldom, so that one pass doesn't show all that it does."""

    def forward(self, observation):
        return super().forward(observation.sin() if np.abs(observation.numpy()).max() > 9 else observation)


class Layered(CalQL):
    actor_type = LayeredActor


class Smooth(CalQL):
    actor_type = SmoothActor


class Host(CalQL):
    actor_type = HostActor


class Replacing(CalQL):
    def __init__(self, **settings):
        super().__init__(**settings)
        self.actor = LayeredActor(observation_size=1, action_size=1, hidden=[], generator=None)


class Mapping(CalQL):
    def diagnose(self, observation):
        return {"noise": torch.rand(len(observation), generator=self.generator), "x": observation[:, 0]}
