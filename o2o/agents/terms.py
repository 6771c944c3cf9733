"""Terms that any actor's loss can opt into. Each takes the policy's mode [B, A] and the batch."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from o2o.agents.metrics import Metrics
from o2o.agents.views import View
from o2o.nets.modes import in_eval_mode
from o2o.replay import Batch

Term = Callable[[Tensor, Batch], tuple[Tensor, Metrics]]
# From the observations and the pretrained actions: a weight for each state [B], or one for all.
AnchorWeights = Callable[[Tensor, Tensor], Tensor | float]


@dataclass(frozen=True)
class Cloning:
    """Holds the policy to the dataset's actions, on the dataset's rows."""

    weight: float
    view: View

    def __call__(self, mode: Tensor, batch: Batch) -> tuple[Tensor, Metrics]:
        errors = ((mode - batch.action).square() * self.view.counted(batch)).mean(-1)
        error = (errors * batch.from_dataset).mean()
        return self.weight * error, {"actor/cloning_error": error.detach()}


@dataclass(frozen=True)
class Anchor:
    """Holds the policy to the pretrained one, on online rows."""

    pretrained: nn.Module
    weights: AnchorWeights

    def __call__(self, mode: Tensor, batch: Batch) -> tuple[Tensor, Metrics]:
        with in_eval_mode(self.pretrained):
            action = self.pretrained(batch.observation).mode()
        errors = (mode - action).square().mean(-1) * (1 - batch.from_dataset)
        loss = (self.weights(batch.observation, action) * errors).mean()
        return loss, {"actor/anchor_error": errors.detach().mean()}
