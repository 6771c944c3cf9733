"""SAC whose critic target is the ensemble's mean plus its standard deviation."""

from typing import Any, Literal

import torch
from torch import Tensor

from o2o import losses
from o2o.agents.base import Metrics
from o2o.agents.sac import SAC
from o2o.replay import Batch


class OptimisticSAC(SAC):
    """An ensemble's σ never falls below its training noise, so backing it up adds σ/(1 − γ) to every value.

    So μ + σ is read from each member's second output, which learns from the members' minimum and holds no
    bonus. With `optimism="compounding"` there is one output, and σ is added again at every backup.
    """

    ignored_settings = ("backup.members",)
    value_range: Tensor

    def __init__(self, *, optimism: Literal["one_step", "compounding"], **settings: Any) -> None:
        super().__init__(critic_outputs=2 if optimism == "one_step" else 1, **settings)
        self.register_buffer("value_range", self.log_alpha.new_tensor(self.problem.value_range))

    def next_values(self, batch: Batch, next_actions: Tensor) -> tuple[Tensor, Metrics]:
        q = self.target_critic.score(batch.next_observation, next_actions)
        optimistic = losses.optimistic_value(q[-1], self.value_range)
        return torch.cat([optimistic.unsqueeze(0), q[1:].amin(1)]), {}

    def update_critic(self, batch: Batch) -> Metrics:
        losses.widen_range(self.value_range, batch.reward, batch.discount, self.gamma)
        return super().update_critic(batch)
