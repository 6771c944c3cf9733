"""Cal-QL: CQL that never pushes the policy's actions below the return that the data achieved."""

from typing import Any

import torch
from torch import Tensor

from o2o.agents.cql import CQL
from o2o.replay import Batch
from o2o.validation import Flag


class CalQL(CQL):
    def __init__(self, *, calibrate_online: Flag, **settings: Any) -> None:
        super().__init__(**settings)
        self.calibrate_online = calibrate_online

    def policy_floor(self, batch: Batch) -> Tensor:
        if self.calibrate_online:
            return batch.return_to_go
        return torch.where(batch.from_dataset > 0, batch.return_to_go, super().policy_floor(batch))
