"""SAC whose critic target is the ensemble's mean plus its standard deviation."""

from typing import Any

import torch
from torch import Tensor

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.sac import SAC
from o2o.replay import Batch


class OptimisticSAC(SAC):
    value_range: Tensor

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register_buffer(
            "value_range", torch.tensor(self.problem.value_range, device=self.device).float()
        )

    def next_values(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Metrics]:
        q = self.target_critic.score(batch.next_observation, next_actions)[0]
        return losses.optimistic_value(q, self.value_range).unsqueeze(0), {}

    def update_critic(self, batch: Batch) -> Metrics:
        # Rewards better or worse than any in the dataset widen the range, or the clip would hide them.
        low, high = (batch.reward / (1 - self.gamma + self.gamma * batch.terminal)).aminmax()
        self.value_range[0].clamp_max_(low)
        self.value_range[1].clamp_min_(high)
        return super().update_critic(batch)
