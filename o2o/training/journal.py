"""Writes down a run as it goes: metrics lines, checkpoints and maps."""

from typing import Any, Self

from o2o.data.load import Dataset
from o2o.errors import Diverged
from o2o.evaluation.portable import describe_policy
from o2o.runs.checkpoints import Checkpoint, Checkpoints
from o2o.runs.events import Events
from o2o.runs.folder import RunFolder
from o2o.runs.maps import Maps
from o2o.runs.origin import Pretraining
from o2o.runs.tracking import Tracker
from o2o.training.phases import Phase


class Journal:
    def __init__(
        self,
        *,
        folder: RunFolder,
        tracker: Tracker,
        dataset: Dataset,
        pretraining: Pretraining | None,
        metrics: list[dict[str, Any]],
        keep: int,
    ) -> None:
        self.folder, self.tracker, self.dataset, self.metrics, self.keep = (
            folder,
            tracker,
            dataset,
            metrics,
            keep,
        )
        self.checkpoints, self.maps = Checkpoints(folder.path), Maps(folder.path)
        self.pretraining = {"steps": pretraining.steps, "seed": pretraining.seed} if pretraining else None
        self.shared: Checkpoints | None = None  # gets each offline checkpoint too, for a sweep's other jobs
        self.events: Events | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if self.events:
            self.events.close()
        if isinstance(error, Diverged):
            self.folder.note_divergence(str(error))

    def log(self, line: dict[str, Any]) -> None:
        self.metrics.append(line)
        self.folder.append_metrics(line)
        self.tracker.log(line)
        if self.events:
            self.events.log(line)

    def save(self, phase: Phase) -> None:
        phase.check_finite()
        agent, is_offline = phase.learner.agent, phase.name == "offline"
        with phase.stopwatch.timing("checkpoint"):
            checkpoint = Checkpoint(
                phase=phase.name,
                step=phase.step,
                device=agent.device.type,
                task=self.dataset.task.to_plain(),
                dataset_fingerprint=self.dataset.transitions.fingerprint,
                architecture=agent.architecture(),
                pretraining=self.pretraining,
                agent=dict(agent.state_dict()),
                policy=describe_policy(agent),
                phase_state=phase.state(),
                metrics=self.metrics,
                seconds=dict(phase.stopwatch.seconds),
            )
            # The shared copy first, so that it is never behind.
            for checkpoints in filter(None, (self.shared if is_offline else None, self.checkpoints)):
                pretrained = is_offline and phase.step == phase.steps
                checkpoints.save(
                    checkpoint, keep=self.keep, pretrained=pretrained, ends_round=phase.ends_round
                )
