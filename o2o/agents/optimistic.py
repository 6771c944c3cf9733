"""SAC whose critic target is the ensemble's mean plus its standard deviation."""

from typing import Any

from torch import Tensor

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.sac import SAC
from o2o.replay import Batch


class OptimisticSAC(SAC):
    ignored_settings = ("backup.members",)
    value_range: Tensor

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register_buffer("value_range", self.log_alpha.new_tensor(self.problem.value_range))

    def next_values(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Metrics]:
        q = self.target_critic.score(batch.next_observation, next_actions)[0]
        return losses.optimistic_value(q, self.value_range).unsqueeze(0), {}

    def update_critic(self, batch: Batch) -> Metrics:
        losses.widen_range(self.value_range, batch.reward, batch.discount, self.gamma)
        return super().update_critic(batch)
