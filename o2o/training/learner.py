"""Feeds an agent from the replay buffer, and sums its metrics on the device until they are read."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import torch

from o2o.agents.base import Agent
from o2o.replay import Batch, Replay
from o2o.schema import ReplaySettings
from o2o.training.capture import capture
from o2o.training.unsaved_state import NumberWatch


class Learner:
    def __init__(
        self,
        *,
        agent: Agent,
        replay: Replay,
        drawing: ReplaySettings,
        seed: int,
        cuda_graph: bool = False,
        scratch: Collection[str] = (),
    ) -> None:
        self.agent, self.replay, self.drawing = agent, replay, drawing
        self._watch = NumberWatch(agent, scratch)
        self._generator = torch.Generator(replay.device).manual_seed(seed)
        shape = (agent.critic_updates, agent.batch_size)
        self._indices = torch.zeros(shape, dtype=torch.long, device=replay.device)
        self._names: list[str] = []
        self._totals = torch.zeros(0, dtype=torch.float64, device=replay.device)
        self._summed = 0
        self._turn: int | None = None if agent.actor_every > 1 else 0
        self._whole, self._critic_alone = (
            self._captured_at_first(update) if cuda_graph else update
            for update in (self._update, self._update_critic_alone)
        )

    def dataset_windows(self, count: int, steps: int) -> Batch:
        indices = self._indices.new_empty(count).random_(self.replay.dataset_size, generator=self._generator)
        return self.replay.gather(indices, self.agent.gamma, steps)

    def step(self) -> None:
        # Drawn outside any graph, which would freeze the buffer's size.
        self.replay.draw(self.drawing, self._indices, self._generator)
        if self._turn is None:  # from the agent's state, so that it goes on through a resume or a hand-over
            self._turn = int(self.agent.critic_optimizer.steps_taken) // self.agent.critic_updates
        if self._turn % self.agent.actor_every:
            self._critic_alone()
        else:
            self._whole()
            self._summed += 1
        self._turn += 1

    def _batches(self) -> list[Batch]:
        return [self.agent.gather(self.replay, rows, self.drawing.n_step) for rows in self._indices]

    def _update(self) -> None:
        metrics = self.agent.update(self._batches())
        if not self._names:
            self._names, self._totals = list(metrics), self._totals.new_zeros(len(metrics))
        self._totals.add_(torch.stack([metrics[name] for name in self._names]))

    def _update_critic_alone(self) -> None:
        self.agent.update_critic_alone(self._batches())

    def _captured_at_first(self, update: Callable[[], None]) -> Callable[[], None]:
        """At its first step, any checkpoint has been loaded and the indices are valid."""

        @functools.cache
        def graph() -> Callable[[], None]:
            launch = capture(update, [*self.agent.state_dict().values(), self._totals], self.agent.generator)
            if not self._summed:
                self._totals.zero_()  # the warm-up may be what created it
            return launch

        return lambda: graph()()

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
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.agent.generator.set_state(state["agent_generator"])
        self._generator.set_state(state["replay_generator"])
        torch.set_rng_state(state["global_generator"])
        self._names = list(state["metric_totals"])
        self._totals = self._totals.new_tensor(list(state["metric_totals"].values()))
        self._summed = state["metric_count"]
