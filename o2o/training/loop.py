"""Runs a phase: steps, checkpoints, evaluations and metrics lines."""

import signal
import time
from dataclasses import dataclass
from functools import partial
from typing import Any

from o2o.runs.checkpoints import Checkpoint
from o2o.runs.metrics import evaluations
from o2o.schema import RunSettings
from o2o.training.interrupts import Interrupted, StopRequest, interrupt
from o2o.training.journal import Journal
from o2o.training.judges import Judge
from o2o.training.learner import Learner
from o2o.training.phases import Phase
from o2o.training.progress import Progress
from o2o.training.stopwatch import Stopwatch


@dataclass(kw_only=True)
class Loop:
    """A step is checkpointed first and recorded after, and a resumed run records that step again.

    So a stop during an evaluation loses nothing, and a run that is extended has the same metrics as one
    that was long from the start.
    """

    settings: RunSettings
    journal: Journal
    judge: Judge
    stop: StopRequest

    def clone_gait(self, learner: Learner, stopwatch: Stopwatch) -> None:
        """For an agent that starts afresh. Its first checkpoint comes after this."""
        if (gait := learner.agent.gait) is None:
            return
        with Progress("gait", 0, gait.settings.steps, "cloning") as progress, stopwatch.timing("update"):
            for step in gait.clone(learner.dataset_windows):
                progress.advance(step)
                if (number := self.stop.signal_number) is not None and not self.stop.leave_to_scheduler():
                    interrupt(number, None)

    def run(self, phase: Phase, saved: Checkpoint | None) -> None:
        if saved is not None:
            phase.learner.agent.load_state_dict(saved.agent)
            phase.restore(saved.phase_state)
            phase.step = saved.step
        latest = next(reversed(evaluations(self.journal.metrics)), None)
        with Progress(phase.name, phase.step, phase.steps, self.judge.describe(latest)) as progress:
            self._start_speed_window(phase)
            self._settle(phase, progress)
            while phase.step < phase.steps:
                phase.advance()
                phase.step += 1
                progress.advance(phase.step)
                self._settle(phase, progress)

    def _settle(self, phase: Phase, progress: Progress) -> None:
        self._stop_if_asked(phase)
        if phase.is_due(self.settings.checkpoint.every):
            self.journal.save(phase)
        evaluating = phase.evaluates(self.settings.eval)
        if phase.name == "online" and phase.step == 0:
            # The hand-over is scored once: here, unless the offline phase has just done it.
            if self.journal.metrics:
                self.judge.draw_map(phase, partial(self._stop_if_asked, phase))
                return
            evaluating = True
        if evaluating or phase.is_due(self.settings.log.every):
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
            progress.scored(phase.step, self.judge.describe(evaluation))
        self._start_speed_window(phase)

    def _start_speed_window(self, phase: Phase) -> None:
        self._window_updates, self._window_started = phase.updates, time.perf_counter()

    def _evaluate(self, phase: Phase) -> dict[str, float]:
        poll = partial(self._stop_if_asked, phase)
        evaluation = self.judge.evaluate(phase, poll)
        self.judge.draw_map(phase, poll)
        return evaluation

    def _stop_if_asked(self, phase: Phase) -> None:
        if (number := self.stop.signal_number) is not None:
            self.journal.save(phase)
            if self.stop.leave_to_scheduler():
                return
            raise Interrupted(
                number,
                f"Stopped by {signal.Signals(number).name} and saved at {phase.name} step {phase.step}.",
            )
