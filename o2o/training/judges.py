"""What an evaluation is: episodes in the simulator, or without one, the errors on held-out episodes."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Protocol

from o2o.evaluation.episodes import Evaluator, Outcome, measure
from o2o.evaluation.held_out import held_out_errors
from o2o.evaluation.maps import Mapper
from o2o.evaluation.policy import Policy
from o2o.replay import Replay
from o2o.runs.maps import Maps
from o2o.runs.metrics import HELD_OUT, Line
from o2o.tasks.task import Task
from o2o.training.phases import Phase
from o2o.training.progress import describe_errors, describe_score

Poll = Callable[[], None]  # raises if the run has been asked to stop


class Judge(Protocol):
    def evaluate(self, phase: Phase, poll: Poll) -> dict[str, float]: ...

    def draw_map(self, phase: Phase, poll: Poll) -> None:
        """Of the latest evaluation, where there is anything to map."""

    def describe(self, evaluation: Line | None) -> str: ...


@dataclass
class InSimulator(Judge):
    task: Task
    evaluator: Evaluator
    maps: Maps
    _outcomes: list[Outcome] = field(default_factory=list)  # of the latest evaluation

    def evaluate(self, phase: Phase, poll: Poll) -> dict[str, float]:
        self._outcomes = self._play(phase, poll)
        return measure(self.task, self._outcomes)

    def draw_map(self, phase: Phase, poll: Poll) -> None:
        if phase.name == "online" and (mapper := Mapper.of(phase.learner.agent, self.task)):
            outcomes = self._outcomes or self._play(phase, poll)
            with phase.stopwatch.timing("evaluation"):
                self.maps.write(phase.step, mapper.arrays(outcomes))

    def describe(self, evaluation: Line | None) -> str:
        return describe_score(self.task, evaluation) if evaluation else "no score yet"

    def _play(self, phase: Phase, poll: Poll) -> list[Outcome]:
        making_room = phase.environments_closed() if self.evaluator.why_alone else nullcontext()
        try:
            with phase.stopwatch.timing("evaluation"), making_room:
                policy = Policy.copied(self.task, phase.learner.agent.whole_policy())
                return self.evaluator.play(policy, between_groups=poll)
        except Exception:
            poll()  # the signal may have killed a worker that was still starting
            raise


@dataclass
class OnHeldOut(Judge):
    replay: Replay | None  # None where the data had too few episodes to spare one
    episodes: int

    def evaluate(self, phase: Phase, poll: Poll) -> dict[str, float]:
        with phase.stopwatch.timing("evaluation"):
            errors = held_out_errors(phase.learner.agent, self.replay) if self.replay else {}
        return {HELD_OUT: self.episodes} | errors

    def draw_map(self, phase: Phase, poll: Poll) -> None:
        pass

    def describe(self, evaluation: Line | None) -> str:
        return describe_errors(evaluation) if evaluation else "not evaluated yet"
