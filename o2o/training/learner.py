"""Feeds an agent from the replay buffer, and sums its metrics on the device until they are read."""

import sys
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from o2o.agents.base import Agent
from o2o.errors import O2OError
from o2o.replay import Batch, Replay
from o2o.schema import ReplaySettings
from o2o.training.capture import captured
from o2o.training.compiling import Update, compiled
from o2o.training.moving import MovingRows
from o2o.training.unsaved_state import NumberWatch

# By then eager updates have lost about the time that compiling takes. It goes by the updates made, and not
# by those to come, so that a run's results don't depend on how long it was meant to be.
UPDATES_BEFORE_COMPILING = 5_000

Turn = Callable[[Tensor], list[Tensor]]  # an update on the rows [minibatches, B] with these indices


class Learner:
    """The agent's update runs eagerly, compiled, as a CUDA graph, or as both, and the agent can't tell."""

    def __init__(
        self,
        *,
        agent: Agent,
        replay: Replay,
        drawing: ReplaySettings,
        seed: int,
        cuda_graph: bool = False,
        compile: bool | Literal["auto"] = False,
        scratch: Collection[str] = (),
    ) -> None:
        self.agent, self.replay, self.drawing = agent, replay, drawing
        self._cuda_graph, self._compile = cuda_graph, compile
        self._watch = NumberWatch(agent, scratch)
        self._generator = torch.Generator(replay.device).manual_seed(seed)
        shape = (agent.critic_updates, agent.batch_size)
        self._indices = torch.zeros(shape, dtype=torch.long, device=replay.device)
        position, weight = agent.view.task.position, agent.moving_weight
        self._moving = MovingRows(replay, position, weight) if weight > 1 else None
        self._names: list[str] = []
        self._totals = torch.zeros(0, dtype=torch.float64, device=replay.device)
        self._summed = self.updates = 0
        self._turn: int | None = None if agent.actor_every > 1 else 0
        self._prepared: dict[tuple[Turn, bool], Update] = {}

    def dataset_windows(self, count: int, steps: int) -> Batch:
        indices = self._indices.new_empty(count).random_(self.replay.dataset_size, generator=self._generator)
        return self.replay.gather(indices, self.agent.gamma, steps)

    def step(self) -> None:
        # Drawn outside any graph, which would freeze the buffer's size.
        self.replay.draw(self.drawing, self._indices, self._generator)
        if self._moving:
            self._moving.favour(self._indices, self._generator)
        if self._turn is None:  # from the agent's state, so that it goes on through a resume or a hand-over
            self._turn = int(self.agent.critic_optimizer.steps_taken) // self.agent.critic_updates
        turn: Turn = self._update_critic_alone if self._turn % self.agent.actor_every else self._update
        is_due = self._compile == "auto" and self.updates >= UPDATES_BEFORE_COMPILING
        # Prepared only now, when any checkpoint has been loaded and the indices are valid.
        if (mode := (turn, is_due or self._compile is True)) not in self._prepared:
            self._prepared[mode] = self._prepare(*mode)
        for metrics in self._prepared[mode]():
            if not len(self._totals):
                self._totals = self._totals.new_zeros(len(metrics))
            self._totals.add_(metrics)
            self._summed += 1
        self._turn += 1
        self.updates += 1

    def _batches(self, indices: Tensor) -> list[Batch]:
        return [self.agent.gather(self.replay, rows, self.drawing.n_step) for rows in indices]

    def _update(self, indices: Tensor) -> list[Tensor]:
        metrics = self.agent.update(self._batches(indices))
        if not self._names:
            for name in (name for name, value in metrics.items() if getattr(value, "shape", None) != ()):
                raise O2OError(f"{type(self.agent).__name__}'s metric {name} must be a scalar tensor.")
            self._names = list(metrics)
        return [torch.stack([metrics[name] for name in self._names]).detach()]

    def _update_critic_alone(self, indices: Tensor, move_target: bool = False) -> list[Tensor]:
        self.agent.update_critic_alone(self._batches(indices), move_target)
        return []

    def _compiled(self, turn: Turn) -> Update:
        """Unrolled, twenty critic steps take ten minutes to compile. So all but the last share a graph."""
        if len(self._indices) == 1 or type(self.agent).update is not Agent.update:
            return compiled(partial(turn, self._indices), self.agent)
        rows = self._indices[:1].clone()
        early = compiled(partial(self._update_critic_alone, rows, turn == self._update), self.agent)
        graphs = [early] * (len(self._indices) - 1) + [compiled(partial(turn, rows), self.agent)]

        def in_turn() -> list[Tensor]:
            for graph, drawn in zip(graphs, self._indices, strict=True):
                rows.copy_(drawn)
                outputs = graph()
            return outputs

        return in_turn

    def _prepare(self, turn: Turn, compiles: bool) -> Update:
        update: Update = partial(turn, self._indices)
        try:
            update = self._compiled(turn) if compiles else update
        except O2OError as error:
            if self._compile is True:
                raise
            print(f"warning: going on with eager updates. {error}", file=sys.stderr)
            self._compile = False
        return captured(update, self.agent) if self._cuda_graph else update

    def take_averages(self) -> dict[str, float]:
        """Each metric's mean over the updates since the last call."""
        if not self._summed:
            return {}
        averages = dict(zip(self._names, (self._totals / self._summed).tolist(), strict=True))
        self._totals.zero_()
        self._summed = 0
        return averages

    def first_non_finite(self) -> str | None:
        """The name of a metric or a state tensor that holds NaN or infinity."""
        tensors = dict(zip(self._names, self._totals, strict=True)) | self.agent.state_dict()
        return next((name for name, tensor in tensors.items() if not tensor.isfinite().all()), None)

    def state(self) -> dict[str, Any]:
        self._watch.check()
        return {
            "agent_generator": self.agent.generator.get_state(),
            "replay_generator": self._generator.get_state(),
            "global_generator": torch.get_rng_state(),
            "metric_totals": dict(zip(self._names, self._totals.tolist(), strict=True)),
            "metric_count": self._summed,
            "updates": self.updates,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.agent.generator.set_state(state["agent_generator"])
        self._generator.set_state(state["replay_generator"])
        torch.set_rng_state(state["global_generator"])
        self._names = list(state["metric_totals"])
        self._totals = self._totals.new_tensor(list(state["metric_totals"].values()))
        self._summed, self.updates = state["metric_count"], state["updates"]
