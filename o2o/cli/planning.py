"""Keeps a training sweep's plan, from which `o2o status` knows the jobs that have left no run."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from hydra.core.hydra_config import HydraConfig

from o2o.cli.jobs import Planned, set_aside_in
from o2o.cli.sweep import own_folder
from o2o.errors import O2OError
from o2o.runs.plan import Entry, Plan
from o2o.settings.compose import Composed
from o2o.settings.run import run_settings


def entry_for(overrides: Iterable[str], composed: Composed | O2OError) -> Entry:
    steps = {}
    if isinstance(composed, Composed):
        with suppress(O2OError):  # the job will say so itself
            settings = run_settings(composed)
            steps = {"offline": settings.offline.steps * settings.pretrains, "online": settings.online.steps}
    return Entry(overrides=list(overrides), steps=steps)


def record_plan(jobs: Iterable[Planned]) -> None:
    by_sweep: dict[Path, dict[str, Entry]] = {}
    for job in jobs:
        name = os.path.relpath(job.folder, job.sweep)
        by_sweep.setdefault(job.sweep, {})[name] = entry_for(job.overrides, job.composed)
    for sweep, entries in by_sweep.items():
        Plan(sweep).add(entries)


def tracked(composed: Composed | O2OError) -> AbstractContextManager[None]:
    """For the job that Hydra is running."""
    hydra = HydraConfig.get()
    folder = own_folder(hydra, set_aside_in(composed))
    sweep = Path(hydra.runtime.cwd, hydra.sweep.dir)
    return Plan(sweep).running(os.path.relpath(folder, sweep), entry_for(hydra.overrides.task, composed))
