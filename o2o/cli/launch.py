"""Runs a command under Hydra's own command line, with its -m, --cfg and --help."""

import os
import shlex
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from o2o.cli.jobs import Adjust, composed_or_error, has_fixed_jobs, planned_jobs
from o2o.cli.launchers import plugin_defaults
from o2o.cli.planning import record_plan, tracked
from o2o.cli.stopping import JobStopped, SweepStop
from o2o.cli.sweep import check_holds_no_run, one_job_per_value, sweep_folder, unnamed_keys
from o2o.errors import O2OError, one_line
from o2o.settings.compose import Composed, explained
from o2o.settings.files import CONFIG_DIR
from o2o.settings.request import Request
from o2o.settings.source import Reading, reading
from o2o.training.interrupts import stopping_with_the_reader

HELP = {"-h", "--help", "--hydra-help"}
_at_start: ContextVar[Callable[[DictConfig], None]] = ContextVar("at_start")


class SweepStart(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        try:
            _at_start.get()(config)
        except (O2OError, OSError) as error:
            sys.exit(one_line(error))  # Hydra would turn an error into a warning, and go on


def checked_samples(
    request: Request, check: Callable[[Composed], Any], adjusting: Callable[[list[Composed]], Adjust]
) -> tuple[Composed, Adjust]:
    """Checks a job for each swept value. Returns the first, and what to do to each job's settings."""
    samples = one_job_per_value(request)
    adjust = adjusting(samples)
    for composed in samples if HELP.isdisjoint(request.flags) else ():
        check(adjust(composed))
    return samples[0], adjust


def hydra_overrides(request: Request, first: Composed) -> list[str]:
    unnamed = f"hydra.job.config.override_dirname.exclude_keys=[{','.join(unnamed_keys(request.overrides))}]"
    return [*request.overrides, unnamed, *plugin_defaults(first)]


def launch(
    purpose: str,
    request: Request,
    check: Callable[[Composed], Any],
    job: Callable[[Any], Any],
    extra: Sequence[str] = (),
    adjusting: Callable[[list[Composed]], Adjust] = lambda _: lambda job: job,
    keeps_plan: bool = False,
) -> None:
    """`job` gets what `check` makes of its settings. A sweep's are checked before its first job starts.

    `adjusting` sees some of the sweep's jobs, and returns what to do to each one's settings.
    """
    first, adjust = checked_samples(request, check, adjusting)
    launcher = first.hydra["launcher"]["_target_"]
    stop = None
    if "BasicLauncher" not in launcher:
        stop = SweepStop(
            sweep_folder(first.config().run_dir), is_local="Joblib" in launcher and os.name == "posix"
        )

    def plan(config: DictConfig) -> None:
        check_holds_no_run(config.hydra.sweep.dir)
        if has_fixed_jobs(config):
            record_plan(planned_jobs(config, request, adjust))

    def run_job(_: DictConfig) -> Any:
        current = HydraConfig.get()
        # Composed anew, since each job of a sweep meets other `when` conditions.
        composed = composed_or_error(request, current.overrides.task, adjust)
        is_tracked = keeps_plan and current.mode == RunMode.MULTIRUN
        try:
            with (
                stop.job() if stop else nullcontext(),
                tracked(composed) if is_tracked else nullcontext(),
                stopping_with_the_reader(),
            ):
                if isinstance(composed, O2OError):
                    raise composed
                return job(check(composed))
        except (O2OError, OSError) as error:
            if current.mode == RunMode.RUN:
                sys.exit(one_line(error))  # past Hydra, which would add a line of its own
            print(one_line(error), file=sys.stderr)  # the sweep goes on, and fails at its end
            shares_terminal = "BasicLauncher" in launcher or "Joblib" in launcher
            cause = "" if shares_terminal else f" The first failure: {error}"
            advice = f" To see which: o2o status {shlex.quote(current.sweep.dir)}" * keeps_plan
            raise O2OError(f"Some of the sweep's jobs failed.{cause}{advice}") from error
        except Exception as error:
            if current.mode == RunMode.MULTIRUN and not isinstance(error, JobStopped):
                traceback.print_exc()  # Hydra would keep it until the sweep's end
            raise

    own = [f"hydra.help.header='{purpose}'"]
    own += [f"+hydra.callbacks.start._target_={__name__}.{SweepStart.__name__}"] * keeps_plan
    if any(flag.startswith("--cfg") for flag in request.flags):  # Hydra prints what it composes itself
        own += [f"~{key}" for key in first.outranked]
    _at_start.set(plan)
    with (
        explained(),
        reading(Reading(request.folders, list(first.files))),
        _as_command_line([*hydra_overrides(request, first), *own, *extra, *request.flags]),
        stop.launching() if stop else nullcontext(),
    ):
        hydra.main(str(CONFIG_DIR), request.config_name, version_base="1.3")(run_job)()


@contextmanager
def _as_command_line(words: Sequence[str]) -> Iterator[None]:
    """Hydra reads sys.argv, and with HYDRA_FULL_ERROR it raises an error rather than print its traceback."""
    argv, was_set = sys.argv, "HYDRA_FULL_ERROR" in os.environ
    sys.argv, os.environ["HYDRA_FULL_ERROR"] = ["o2o", *words], "1"
    try:
        yield
    finally:
        sys.argv = argv
        if not was_set:
            del os.environ["HYDRA_FULL_ERROR"]
