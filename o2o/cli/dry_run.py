"""`o2o train --dry-run`: the jobs that a command would run. It writes, downloads and generates nothing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode

from o2o.cli.jobs import has_fixed_jobs, planned_jobs
from o2o.cli.launch import checked_samples, hydra_overrides
from o2o.cli.planning import entry_for
from o2o.cli.sweep import check_holds_no_run, is_sweep, new_run_dir
from o2o.common.columns import listing
from o2o.errors import O2OError
from o2o.report.status import FINISHED, NOT_STARTED, Reader, common_overrides, job_name
from o2o.runs.folder import RunFolder
from o2o.settings.compose import Composed, explained
from o2o.settings.request import Request
from o2o.settings.scratch import for_sweep_of
from o2o.settings.source import Reading, new_hydra

if TYPE_CHECKING:
    from o2o.training.experiment import Experiment

Check = Callable[[Composed], "Experiment"]
REFUSED = "refused"


@dataclass(frozen=True, kw_only=True)
class Job:
    name: str
    folder: Path | None  # None for a single run that would get a new one
    overrides: list[str]
    state: str  # that of its folder, in the words of `o2o status`, or refused
    steps: dict[str, int]  # by phase
    pretraining: int | None = None  # jobs with the same number share it
    init_from: str | None = None
    cause: str | None = None  # of a refusal


@dataclass(frozen=True)
class DryRun:
    """Print it for the terminal's table."""

    jobs: list[Job]

    def __str__(self) -> str:
        heading = ["job", "state", "pretraining", "online steps"]
        table = listing(heading, list(map(self._cells, self.jobs)), [job.cause for job in self.jobs])
        to_run = [job for job in self.jobs if job.state not in (FINISHED, REFUSED)]
        finished = sum(job.state == FINISHED for job in self.jobs)
        pretrainings = len({job.pretraining for job in self.jobs} - {None})
        total = (
            f"{_count(len(self.jobs), 'job')} with {_count(pretrainings, 'pretraining')}: "
            f"{len(to_run):,} to run, {finished:,} already finished. Nothing was written."
        )
        return f"{table}\n{total}"

    def _cells(self, job: Job) -> list[str]:
        if job.state == REFUSED:
            return [job.name, job.state, "", ""]
        pretraining = f"from {job.init_from}" if job.init_from else "none"
        if job.pretraining:
            sharers = sum(other.pretraining == job.pretraining for other in self.jobs)
            pretraining = f"#{job.pretraining}, {job.steps['offline']:,} updates"
            pretraining += f", shared by {sharers} jobs" * (sharers > 1)
        return [job.name, job.state, pretraining, f"{job.steps['online']:,}"]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def foresee(request: Request, check: Check) -> DryRun:
    """What is wrong with a swept value is raised. What is wrong with one job alone is that job's `cause`."""
    for flag in set(request.flags) - {"-m", "--multirun"}:
        raise O2OError(f"A dry run takes -m, --config-dir and overrides; got {flag}.")
    first, adjust = checked_samples(request, check, for_sweep_of)
    mode = RunMode.MULTIRUN if is_sweep(request, first) else RunMode.RUN
    with explained(), new_hydra(Reading(request.folders, list(first.files))):
        loader = GlobalHydra.instance().config_loader()
        config = loader.load_configuration(request.config_name, hydra_overrides(request, first), mode)
        if mode == RunMode.RUN:
            return DryRun([_job(check(first), list(request.overrides), {})])
        if not has_fixed_jobs(config):
            raise O2OError(
                "The settings pass, but this sweeper's jobs can't be listed: it chooses as it goes."
            )
        check_holds_no_run(config.hydra.sweep.dir)
        planned = list(planned_jobs(config, request, adjust))

    common = common_overrides([each.overrides for each in planned])
    jobs, numbers = [], dict[str, int]()
    for each in {each.folder: each for each in planned}.values():  # several may come to one run
        name = job_name(str(each.folder), each.overrides, common)
        try:
            if isinstance(each.composed, O2OError):
                raise each.composed
            experiment = check(each.composed).placed(str(each.folder), each.sweep)
            jobs.append(replace(_job(experiment, each.overrides, numbers), name=name))
        except O2OError as error:
            cause = " ".join(str(error).split())
            jobs.append(
                Job(
                    name=name,
                    folder=each.folder,
                    overrides=each.overrides,
                    state=REFUSED,
                    steps={},
                    cause=cause,
                )
            )
    return DryRun(jobs)


def _job(experiment: "Experiment", overrides: list[str], numbers: dict[str, int]) -> Job:
    """`numbers` has the pretrainings so far."""
    from o2o.training.rehearsal import rehearse  # late, so that misspellings don't wait for torch

    settings, entry = experiment.settings, entry_for(overrides, experiment.composed)
    folder = None if settings.run_dir is None else experiment.run_dir
    rehearsed, inputs = rehearse(experiment if folder else experiment.placed(new_run_dir("dry", settings)))
    job = Job(
        name=str(folder or "a new folder in runs"),
        folder=folder,
        overrides=overrides,
        state=NOT_STARTED,
        steps=entry.steps | {"online": rehearsed.settings.online.steps},
        pretraining=numbers.setdefault(inputs, len(numbers) + 1) if settings.pretrains else None,
        init_from=settings.init_from,
    )
    if folder is None:
        return job
    if RunFolder(folder).summary_before_extension(experiment.plain_settings()):
        return replace(job, state=FINISHED)
    return replace(job, state=Reader(job.name, folder, entry).job().state)
