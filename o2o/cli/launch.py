"""Runs a command under Hydra's own command line, with its -m, --cfg and --help."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from o2o.cli.launchers import plugin_defaults
from o2o.cli.stopping import SweepStop
from o2o.cli.sweep import one_job_per_value, sweep_folder, unnamed_keys
from o2o.errors import O2OError, one_line
from o2o.settings.compose import Composed, compose, explained
from o2o.settings.files import CONFIG_DIR
from o2o.settings.request import Request
from o2o.settings.source import Reading, reading
from o2o.training.interrupts import stopping_with_the_reader

HELP = {"-h", "--help", "--hydra-help"}


def launch(
    purpose: str,
    request: Request,
    check: Callable[[Composed], Any],
    job: Callable[[Any], Any],
    extra: Sequence[str] = (),
    adjusting: Callable[[list[Composed]], Callable[[Composed], Composed]] = lambda _: lambda job: job,
) -> None:
    """`job` gets what `check` makes of its settings. A sweep's are checked before its first job starts.

    `adjusting` sees some of the sweep's jobs, and returns what to do to each one's settings.
    """
    samples = one_job_per_value(request)
    first, adjust = samples[0], adjusting(samples)
    for composed in samples if HELP.isdisjoint(request.flags) else ():
        check(adjust(composed))
    launcher = first.hydra["launcher"]["_target_"]
    stop = None
    if "BasicLauncher" not in launcher:
        stop = SweepStop(
            sweep_folder(first.config().run_dir), is_local="Joblib" in launcher and os.name == "posix"
        )

    def run_job(_: DictConfig) -> Any:
        current = HydraConfig.get()
        try:
            with stop.job() if stop else nullcontext(), stopping_with_the_reader():
                # Composed anew, since each job of a sweep meets other `when` conditions.
                return job(check(adjust(compose(request.with_overrides(current.overrides.task)))))
        except (O2OError, OSError) as error:
            if current.mode == RunMode.RUN:
                sys.exit(one_line(error))  # past Hydra, which would add a line of its own
            print(one_line(error), file=sys.stderr)  # the sweep goes on, and fails at its end
            raise

    unnamed = ",".join(unnamed_keys(request.overrides))
    own = [f"hydra.help.header='{purpose}'", f"hydra.job.config.override_dirname.exclude_keys=[{unnamed}]"]
    if any(flag.startswith("--cfg") for flag in request.flags):  # Hydra prints what it composes itself
        own += [f"~{key}" for key in first.outranked]
    words = [*request.overrides, *own, *extra, *plugin_defaults(first), *request.flags]
    with (
        explained(),
        reading(Reading(request.folders, list(first.files))),
        _as_command_line(words),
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
