"""Runs a phase: steps, checkpoints, evaluations and metrics lines."""

import signal
import time
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import Any

from o2o.evaluation.episodes import Evaluator, Outcome, measure
from o2o.evaluation.maps import Mapper
from o2o.evaluation.policy import Policy
from o2o.runs.checkpoints import Checkpoint
from o2o.schema import RunSettings
from o2o.tasks.task import Task
from o2o.training.interrupts import Interrupted, StopRequest, interrupt
from o2o.training.journal import Journal
from o2o.training.learner import Learner
from o2o.training.phases import Phase
from o2o.training.progress import Progress, describe_score
from o2o.training.stopwatch import Stopwatch


@dataclass(kw_only=True)
class Loop:
    """A step is checkpointed first and recorded after, and a resumed run records that step again.

    So a stop during an evaluation loses nothing, and a run that is extended has the same metrics as one
    that was long from the start.
    """

    settings: RunSettings
    task: Task
    journal: Journal
    evaluator: Evaluator
    stop: StopRequest
    _outcomes: list[Outcome] = field(default_factory=list)  # of the latest evaluation

    def clone_gait(self, learner: Learner, stopwatch: Stopwatch) -> None:
        """For an agent that starts afresh. Its first checkpoint comes after this."""
        if (gait := learner.agent.gait) is None:
            return
        with Progress("gait", 0, gait.settings.steps, "cloning") as progress, stopwatch.timing("update"):
            for step in gait.clone(learner.dataset_windows):
                progress.advance(step)
                if (number := self.stop.signal_number) is not None and not self.stop.leave_to_scheduler():
                    interrupt(number, None)

    def run(self, phase: Phase, saved: Checkpoint | None, mapper: Mapper | None = None) -> None:
        self._mapper = mapper
        if saved is not None:
            phase.learner.agent.load_state_dict(saved.agent)
            phase.restore(saved.phase_state)
            phase.step = saved.step
        with Progress(phase.name, phase.step, phase.steps, self._last_score()) as progress:
            self._start_speed_window(phase)
            self._settle(phase, progress)
            while phase.step < phase.steps:
                phase.advance()
                phase.step += 1
                progress.advance(phase.step)
                self._settle(phase, progress)

    def _settle(self, phase: Phase, progress: Progress) -> None:
        def due(every: int) -> bool:
            return phase.step == phase.steps or (phase.step > 0 and phase.step % every == 0)

        self._stop_if_asked(phase)
        if due(self.settings.checkpoint.every):
            self.journal.save(phase)
        is_early = phase.name == "online" and phase.step in self.settings.eval.early
        evaluating = due(self.settings.eval.every) or is_early
        if phase.name == "online" and phase.step == 0:
            # The hand-over is scored once: here, unless the offline phase has just done it.
            if self.journal.metrics:
                self._draw_map(phase)
                return
            evaluating = True
        if evaluating or due(self.settings.log.every):
            self._record(phase, progress, evaluating)

    def _record(self, phase: Phase, progress: Progress, evaluating: bool) -> None:
        phase.check_finite()
        updates, seconds = phase.updates - self._window_updates, time.perf_counter() - self._window_started
        evaluation = self._evaluate(phase) if evaluating else {}
        line: dict[str, Any] = {"phase": phase.name, "step": phase.step} | evaluation | phase.take_metrics()
        if updates:
            line["time/updates_per_s"] = updates / seconds
        self.journal.log(line | {"time/elapsed_s": sum(phase.stopwatch.seconds.values())})
        if evaluating:
            progress.scored(phase.step, describe_score(self.task, evaluation))
        self._start_speed_window(phase)

    def _start_speed_window(self, phase: Phase) -> None:
        self._window_updates, self._window_started = phase.updates, time.perf_counter()

    def _evaluate(self, phase: Phase) -> dict[str, float]:
        self._outcomes = self._play(phase)
        self._draw_map(phase)
        return measure(self.task, self._outcomes)

    def _draw_map(self, phase: Phase) -> None:
        if self._mapper is not None:
            outcomes = self._outcomes or self._play(phase)
            with phase.stopwatch.timing("evaluation"):
                self.journal.maps.write(phase.step, self._mapper.arrays(outcomes))

    def _play(self, phase: Phase) -> list[Outcome]:
        making_room = phase.environments_closed() if self.evaluator.why_alone else nullcontext()
        try:
            with phase.stopwatch.timing("evaluation"), making_room:
                policy = Policy.copied(self.task, phase.learner.agent.whole_policy())
                return self.evaluator.play(policy, between_groups=lambda: self._stop_if_asked(phase))
        except Exception:
            self._stop_if_asked(phase)  # the signal may have killed a worker that was still starting
            raise

    def _last_score(self) -> str:
        evaluations = [line for line in self.journal.metrics if "eval/return" in line]
        return describe_score(self.task, evaluations[-1]) if evaluations else "no score yet"

    def _stop_if_asked(self, phase: Phase) -> None:
        if (number := self.stop.signal_number) is not None:
            self.journal.save(phase)
            if self.stop.leave_to_scheduler():
                return
            raise Interrupted(
                number,
                f"Stopped by {signal.Signals(number).name} and saved at {phase.name} step {phase.step}.",
            )
