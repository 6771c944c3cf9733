"""Terms that any actor's loss can opt into. Each takes the policy's mode [B, A] and the batch."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor, nn

from o2o import losses
from o2o.agents.metrics import Metrics
from o2o.agents.settings import Problem
from o2o.agents.views import View
from o2o.nets.ensemble import Ensemble
from o2o.nets.modes import in_eval_mode
from o2o.replay import Batch

Term = Callable[[Tensor, Batch], tuple[Tensor, Metrics]]
# From the observations and the pretrained actions: a weight for each state [B], or one for all.
AnchorWeights = Callable[[Tensor, Tensor], Tensor | float]

ROUNDING = 1e-5  # of the span of returns; failed episodes' returns differ by no more
LEAST_ERROR = 0.01  # or data with no noise would hold the policy for good
FEW_EPISODES = 25


def squared_errors(mode: Tensor, batch: Batch, view: View) -> Tensor:
    """From each row's action, as [B]."""
    return ((mode - batch.action).square() * view.counted(batch)).mean(-1)


def worth_imitating(batch: Batch, problem: Problem) -> Tensor:
    """1 at the dataset's rows, and at online ones with a return above its lowest, which a failure has not."""
    paid = batch.return_to_go > problem.lowest_return + ROUNDING * problem.return_span
    return batch.from_dataset.maximum(paid)


@dataclass(frozen=True)
class Cloning:
    """Holds the policy to the dataset's actions, on the dataset's rows."""

    weight: float
    view: View

    def __call__(self, mode: Tensor, batch: Batch) -> tuple[Tensor, Metrics]:
        error = (squared_errors(mode, batch, self.view) * batch.from_dataset).mean()
        return self.weight * error, {"actor/cloning_error": error.detach()}


@dataclass(frozen=True)
class Imitation:
    """Clones the rows worth imitating, the more firmly the less sure the critic is and the better they fit.

    Divided by its own size, the error has the gradient of a Gaussian's log-likelihood. So actions that are
    mostly noise hardly hold the policy, and a demonstrator's do.
    """

    weight: float
    view: View
    critic: Ensemble

    def telling_episodes(self, error: Tensor, action: Tensor) -> Tensor:
        """Past the first few, episodes of one behaviour tell of other actions only through its noise."""
        episodes, variance = self.view.problem.episodes, action.var(0, correction=0).mean()
        noise_share = (error / variance.clamp_min(LEAST_ERROR)).clamp_max(1)
        return min(episodes, FEW_EPISODES) + max(episodes - FEW_EPISODES, 0) * noise_share

    def __call__(self, mode: Tensor, batch: Batch) -> tuple[Tensor, Metrics]:
        rows = worth_imitating(batch, self.view.problem)
        errors = squared_errors(mode, batch, self.view) * rows
        error = errors.detach().sum() / rows.sum().clamp_min(1)
        q = self.critic.score(batch.observation, mode.detach().unsqueeze(0))[0, :, 0]
        weight = self.weight / self.telling_episodes(error, batch.action)
        weight = weight * losses.mean_and_std(q)[1].mean() / error.clamp_min(LEAST_ERROR)
        return weight * errors.mean(), {"imitation/error": error, "imitation/weight": weight}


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
