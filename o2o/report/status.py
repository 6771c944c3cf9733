"""How far each job of a sweep has come. It reads no checkpoint, and writes nothing."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

from o2o.common.columns import listing
from o2o.errors import O2OError
from o2o.report.runs import own_measure
from o2o.report.search import DAMAGE, describe_damage, holds_run, walk
from o2o.runs import plan
from o2o.runs.attempts import LOCK, Failure, is_held
from o2o.runs.folder import RunFolder
from o2o.runs.metrics import Line
from o2o.schema import NO_SIMULATOR, SUCCESS_SCORES

LONGEST_NAME = 70
PHASES = ("offline", "online")
STATES = NOT_STARTED, RUNNING, STOPPED, FAILED, FINISHED = (
    "not started",
    "running",
    "stopped",
    "failed",
    "finished",
)


@dataclass(frozen=True, kw_only=True)
class Job:
    name: str
    folder: Path
    state: str  # one of STATES
    phase: str | None = None  # None until it has begun to train
    step: int | None = None
    steps: dict[str, int] = field(default_factory=dict)  # what was asked for, by phase
    score: float | None = None  # of its last evaluation
    has_simulator: bool = True  # without one it has no score
    round: int | None = None  # its latest, if it has gone on in rounds
    seconds_left: float | None = None
    may_take_longer: bool = False  # a phase that is still to come has no known speed
    cause: str | None = None  # of a failure


@dataclass(frozen=True)
class Status:
    """Print it for the terminal's table."""

    jobs: list[Job]

    def __str__(self) -> str:
        heading = ["job", "state", "step", "score", "time left"]
        table = listing(heading, list(map(_cells, self.jobs)), [job.cause for job in self.jobs])
        counts = Counter(job.state for job in self.jobs)
        states = ", ".join(f"{counts[state]:,} {state}" for state in STATES if counts[state])
        return f"{table}\n{len(self.jobs):,} job{'s' * (len(self.jobs) != 1)}: {states}."


def job_name(folder: str, overrides: Sequence[str], everyones: Collection[str]) -> str:
    """A long folder's name is cut before it says which job it is. Its overrides do, and its end finds it."""
    own = " ".join(word for word in overrides if word not in everyones)
    return f"{own} (…{folder[-9:]})" if own and len(Path(folder).name) > LONGEST_NAME else folder


def common_overrides(jobs: Sequence[Sequence[str]]) -> list[str]:
    others = list(map(set, jobs))
    return [word for first in jobs[:1] for word in first if all(word in each for each in others)]


def _cells(job: Job) -> list[str]:
    step = f"{job.phase} {job.step:,}/{job.steps[job.phase]:,}" if job.phase else ""
    score = "" if job.score is None else f"{job.score:{'.3g' if 0 < abs(job.score) < 1 else '.1f'}}"
    step += f", round {job.round}" if job.round else ""
    score = score if job.has_simulator else "no simulator"
    left = "" if job.seconds_left is None else "over " * job.may_take_longer + _duration(job.seconds_left)
    return [job.name, job.state, step, score, left]


def _duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min" if seconds > 90 else f"{seconds:.0f} s"


@dataclass
class Reader:
    """Of one job, which may have an entry in a sweep's plan, a folder, or both."""

    name: str
    path: Path
    entry: plan.Entry | None = None
    is_running: bool = False  # as its sweep has it
    was_killed: bool = False

    @cached_property
    def metrics(self) -> list[Line]:
        return RunFolder(self.path).metrics() if (self.path / "metrics.jsonl").exists() else []

    @property
    def but_seed(self) -> tuple[object, ...]:
        words = self.entry.overrides if self.entry else self.path.name.replace("seed-", "seed=").split("+")
        return str(self.path.parent), *sorted(word for word in words if not word.startswith("seed="))

    def seconds_per_step(self, phase: str) -> float | None:
        """Evaluations and checkpoints included."""
        timed = [line for line in self.metrics if "time/elapsed_s" in line]
        points = [(line["step"], line["time/elapsed_s"]) for line in timed if line["phase"] == phase]
        if len(points) == 1:  # a later start is better, since the first steps pay for compiling
            points.insert(0, (0, timed[-2]["time/elapsed_s"] if phase == "online" and timed[1:] else 0))
        if not points or points[-1][0] == points[0][0]:
            return None
        return (points[-1][1] - points[0][1]) / (points[-1][0] - points[0][0])

    def job(self, seeds: Sequence["Reader"] = ()) -> Job:
        """`seeds` are the other jobs with its settings, whose speed stands in for its own."""
        # First, so that a job that ends meanwhile is never taken for a stopped one.
        is_running = self.is_running or is_held(self.path / LOCK)
        try:
            return self._job(is_running, seeds)
        except DAMAGE as error:
            cause = f"It can't be read: {describe_damage(error, self.path)}."
            return Job(name=self.name, folder=self.path, state=RUNNING if is_running else FAILED, cause=cause)

    def _job(self, is_running: bool, seeds: Sequence["Reader"]) -> Job:
        folder = RunFolder(self.path)
        summary = folder.summary()
        settings = folder.settings() if summary or folder.exists() else None
        stored = {phase: settings[phase]["steps"] if settings else 0 for phase in PHASES}
        steps = {p: max(stored[p], self.entry.steps.get(p, 0) if self.entry else 0) for p in PHASES}
        has_simulator = not settings or settings["task"]["env_id"] != NO_SIMULATOR
        kind: dict[str, Any] = {"has_simulator": has_simulator, "round": len(folder.rounds()) or None}
        steps["online"] = steps["online"] if has_simulator else stored["online"]
        if summary and steps == stored:
            last = "online" if steps["online"] else "offline"
            reached: dict[str, Any] = {
                "phase": last,
                "step": steps[last],
                "score": summary.get("final_score"),
            }
            return Job(name=self.name, folder=self.path, state=FINISHED, steps=steps, **reached, **kind)

        cause = None if is_running else self._failure()
        idle = FAILED if cause else STOPPED if settings or self.was_killed else NOT_STARTED
        phase, step = self._position(steps)
        to_go = {each: steps[each] for each in PHASES[PHASES.index(phase) :]} | {phase: steps[phase] - step}
        speeds = {each: self._speed(each, seeds) for each, count in to_go.items() if count > 0}
        seconds = [speed * to_go[each] for each, speed in speeds.items() if speed is not None]
        return Job(
            name=self.name,
            folder=self.path,
            state=RUNNING if is_running else idle,
            phase=phase if settings else None,
            step=step if settings else None,
            steps=steps,
            score=self._score(settings["task"]["score"]) if settings else None,
            seconds_left=sum(seconds) if seconds and not cause else None,
            may_take_longer=len(seconds) < len(speeds),
            cause=cause,
            **kind,
        )

    def _failure(self) -> str | None:
        for failure in (self.entry.failure if self.entry else None, Failure.noted_in(self.path)):
            if failure and failure.still_holds(self.path):
                return failure.cause
        return (
            (self.path / "diverged.txt").read_text().strip() if RunFolder(self.path).has_diverged() else None
        )

    def _position(self, steps: dict[str, int]) -> tuple[str, int]:
        """A stop saves between two metrics lines, and then only the checkpoint's name has its step."""
        saved = (self.path / "checkpoints").iterdir() if (self.path / "checkpoints").is_dir() else ()
        names = filter(
            None, (re.fullmatch(r"(offline|online)-(\d+)(-round-\d+)?\.pt", path.name) for path in saved)
        )
        reached = [(name[1], int(name[2])) for name in names]
        reached += [(line["phase"], line["step"]) for line in self.metrics[-1:]]
        return max([("offline" if steps["offline"] else "online", 0), *reached])

    def _score(self, score_is: str | None) -> float | None:
        score_is = score_is or own_measure(self.metrics)
        scores = [line[f"eval/{score_is}"] for line in self.metrics if f"eval/{score_is}" in line]
        return scores[-1] * (100 if score_is in SUCCESS_SCORES else 1) if scores else None

    def _speed(self, phase: str, seeds: Sequence["Reader"]) -> float | None:
        if (own := self.seconds_per_step(phase)) is not None:
            return own
        speeds = []
        for other in seeds:
            with suppress(*DAMAGE):
                speeds.append(other.seconds_per_step(phase))
        return fmean(known) if (known := list(filter(None, speeds))) else None


def _readers(root: Path) -> Iterator[Reader]:
    """Planned jobs in their sweep's order, and any other run where it is found."""
    folders, planned = walk([root], []), set()

    def name(path: Path) -> str:
        below = Path(str(path)).relative_to(str(folders[0][0]))
        return str(below if below.parts else root)

    for folder, names in folders:
        if plan.FILE in names:
            own = plan.Plan(folder)
            # Before the entries, so that a job that fails meanwhile has its cause.
            marks = {job: (own.is_running(job), own.was_killed(job)) for job in own.entries()}
            entries = own.entries()
            common = common_overrides([entry.overrides for entry in entries.values()])
            for job, entry in entries.items():
                planned.add(str(folder / job))
                shown = job_name(name(folder / job), entry.overrides, common)
                yield Reader(shown, folder / job, entry, *marks.get(job, ()))
        if str(folder) not in planned and (holds_run(folder, names) or is_held(folder / LOCK)):
            yield Reader(name(folder), folder)


def read_status(root: Path) -> Status:
    readers = list(_readers(root))
    if not readers:
        raise O2OError(f"Found no run or sweep of o2o train in {root}.")
    seeds: dict[object, list[Reader]] = {}
    for reader in readers:
        seeds.setdefault(reader.but_seed, []).append(reader)
    return Status([reader.job(seeds[reader.but_seed]) for reader in readers])
