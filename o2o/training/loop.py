"""Runs a phase: steps, checkpoints, evaluations and metrics lines."""

import signal
import time
from dataclasses import dataclass, field
from typing import Any

from o2o.data.load import Dataset
from o2o.policy import Outcome, Policy
from o2o.training.checkpoints import Checkpoint, Checkpoints
from o2o.training.evaluation import measure, play_episodes
from o2o.training.experiment import Experiment
from o2o.training.interrupts import Interrupted, StopRequest
from o2o.training.phases import Phase
from o2o.training.progress import Progress
from o2o.training.run_folder import RunFolder
from o2o.training.stopwatch import Stopwatch
from o2o.training.tracking import Tracker
from o2o.training.trust_maps import TrustMaps
from o2o.workers import Workers


@dataclass(kw_only=True)
class Loop:
    """A step is checkpointed first and recorded after, and a resumed run records that step again.

    So a stop during an evaluation loses nothing, and a run that is extended has the same metrics as one
    that was long from the start.
    """

    experiment: Experiment
    dataset: Dataset
    folder: RunFolder
    checkpoints: Checkpoints
    tracker: Tracker
    workers: Workers
    stop: StopRequest
    stopwatch: Stopwatch
    metrics: list[dict[str, Any]]
    pretraining: dict[str, Any] | None
    _outcomes: list[Outcome] = field(default_factory=list)  # of the latest evaluation

    def run(
        self,
        phase: Phase,
        saved: Checkpoint | None,
        *,
        shared: Checkpoints | None = None,
        maps: TrustMaps | None = None,
    ) -> None:
        """`shared` gets a copy of each checkpoint, for the sweep's other jobs."""
        self._shared, self._maps = shared, maps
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
        schedule = self.experiment.schedule

        def due(every: int) -> bool:
            return phase.step == phase.steps or (phase.step > 0 and phase.step % every == 0)

        self._stop_if_asked(phase)
        if due(schedule.checkpoint_every):
            self._save(phase)
        evaluating = due(schedule.eval_every)
        if phase.name == "online" and phase.step == 0:
            # The hand-over is scored once: here, unless the offline phase has just done it.
            if self.metrics:
                self._draw_map(phase)
                return
            evaluating = True
        if evaluating or due(schedule.log_every):
            self._record(phase, progress, evaluating)

    def _record(self, phase: Phase, progress: Progress, evaluating: bool) -> None:
        self._check_finite(phase)
        updates, seconds = phase.updates - self._window_updates, time.perf_counter() - self._window_started
        evaluation = self._evaluate(phase) if evaluating else {}
        line: dict[str, Any] = {"phase": phase.name, "step": phase.step} | evaluation | phase.take_metrics()
        if updates:
            line["time/updates_per_s"] = updates / seconds
        line["time/elapsed_s"] = sum(self.stopwatch.seconds.values())
        self.metrics.append(line)
        self.folder.append_metrics(line)
        self.tracker.log(line)
        if evaluating:
            progress.scored(phase.step, self.dataset.task.score(evaluation))
        self._start_speed_window(phase)

    def _start_speed_window(self, phase: Phase) -> None:
        self._window_updates, self._window_started = phase.updates, time.perf_counter()

    def _evaluate(self, phase: Phase) -> dict[str, float]:
        self._outcomes = self._play(phase)
        self._draw_map(phase)
        return measure(self.dataset.task, self._outcomes)

    def _draw_map(self, phase: Phase) -> None:
        if self._maps is not None:
            outcomes = self._outcomes or self._play(phase)
            with self.stopwatch.timing("evaluation"):
                self._maps.write(phase.step, outcomes)

    def _play(self, phase: Phase) -> list[Outcome]:
        try:
            with self.stopwatch.timing("evaluation"):
                return play_episodes(
                    Policy.from_agent_state(self.dataset.task, phase.learner.agent.state_dict()),
                    episodes=self.experiment.schedule.eval_episodes,
                    seed=self.experiment.seed,
                    workers=self.workers,
                    between_jobs=lambda: self._stop_if_asked(phase),
                )
        except Exception:
            self._stop_if_asked(phase)  # the signal may have killed a worker that was still starting
            raise

    def _last_score(self) -> float | None:
        evaluations = [line for line in self.metrics if "eval/return" in line]
        return self.dataset.task.score(evaluations[-1]) if evaluations else None

    def _check_finite(self, phase: Phase) -> None:
        with self.stopwatch.timing("update"):  # on a GPU, this read waits for the updates still queued
            name = phase.learner.first_non_finite()
        if name:
            raise phase.diverged(name)

    def _stop_if_asked(self, phase: Phase) -> None:
        if (number := self.stop.signal_number) is not None:
            self._save(phase)
            if self.stop.leave_to_scheduler():
                return
            raise Interrupted(
                number,
                f"Stopped by {signal.Signals(number).name} and saved at {phase.name} step {phase.step}.",
            )

    def _save(self, phase: Phase) -> None:
        self._check_finite(phase)
        agent = phase.learner.agent
        with self.stopwatch.timing("checkpoint"):
            checkpoint = Checkpoint(
                phase=phase.name,
                step=phase.step,
                device=agent.device.type,
                task=self.dataset.task.to_plain(),
                dataset_fingerprint=self.dataset.transitions.fingerprint,
                architecture=agent.architecture(),
                pretraining=self.pretraining,
                agent=dict(agent.state_dict()),
                phase_state=phase.state(),
                metrics=self.metrics,
                seconds=dict(self.stopwatch.seconds),
            )
            # The shared copy first, so that it is never behind.
            for checkpoints in filter(None, (self._shared, self.checkpoints)):
                checkpoints.save(
                    checkpoint,
                    keep=self.experiment.schedule.checkpoint_keep,
                    pretrained=phase.name == "offline" and phase.step == phase.steps,
                )
