"""A gait cloned from the data, which leaves an algorithm only the heading to choose.

One action hardly changes a long walk's value, but a heading held for many steps does.
"""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

from o2o import losses
from o2o.agents.optimizer import Adam
from o2o.agents.settings import GaitSettings, Problem
from o2o.nets.gait import GaitNetwork, Selection
from o2o.replay import Batch

SPEED_SAMPLE = 8192  # windows
TOP_SPEED_QUANTILE = 0.99


class Gait(nn.Module):
    position: Tensor
    top_speed: Tensor  # in distance a step: what a heading of length 1 stands for

    def __init__(self, problem: Problem, settings: GaitSettings, generator: torch.Generator) -> None:
        super().__init__()
        self.settings, place = settings, [*problem.position, *problem.goal]
        statistics = problem.observation_mean, problem.observation_std
        self.network = GaitNetwork(
            body=Selection(*statistics, [i for i in range(problem.observation_size) if i not in place]),
            dimensions=len(problem.position),
            action_size=problem.action_size,
            hidden=settings.hidden,
            generator=generator,
        )
        self.register_buffer("position", torch.tensor(problem.position))
        self.register_buffer("top_speed", torch.ones(()))

    def _velocity(self, batch: Batch) -> Tensor:
        moved = (batch.next_observation - batch.observation).index_select(-1, self.position)
        return moved / batch.steps.unsqueeze(-1)

    def heading(self, batch: Batch) -> Tensor:
        """In hindsight, the action that each window took: its mean velocity, in [−1, 1]."""
        return (self._velocity(batch) / self.top_speed).clamp(-1, 1)

    def cloning_loss(self, batch: Batch) -> Tensor:
        """Weighted by squared speed: a robot that is stuck or on its back shows no way to go anywhere."""
        heading = self.heading(batch)
        error = (self.network(batch.observation, heading) - batch.action).square().mean(-1)
        return (heading.square().sum(-1) * error).mean()

    def clone(self, draw: Callable[[int, int], Batch]) -> Iterator[int]:
        """Yields after each update. `draw(count, steps)` gives windows of the dataset."""
        settings = self.settings
        speeds = self._velocity(draw(SPEED_SAMPLE, settings.horizon)).norm(dim=-1)
        self.top_speed.copy_(speeds.quantile(TOP_SPEED_QUANTILE).clamp_min(torch.finfo().tiny))
        optimizer = Adam(self.network.parameters(), settings.learning_rate)
        for step in range(1, settings.steps + 1):
            loss = self.cloning_loss(draw(settings.batch_size, settings.horizon))
            optimizer.minimize(loss, losses.cosine_decay(optimizer.steps_taken, settings.steps))
            yield step
