"""Runs a command under Hydra's own command line, with its -m, --cfg and --help."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from o2o.cli.launchers import launcher_defaults
from o2o.cli.sweep import one_job_per_value, unnamed_keys
from o2o.errors import O2OError, one_line
from o2o.settings.compose import Composed, compose, explained
from o2o.settings.files import CONFIG_DIR
from o2o.settings.request import Request, key_of
from o2o.settings.source import Reading, reading

HELP = {"-h", "--help", "--hydra-help"}


def launch(
    purpose: str,
    request: Request,
    check: Callable[[Composed], Any],
    job: Callable[[Any], Any],
    extra: Sequence[str] = (),
) -> None:
    """`job` gets what `check` makes of its settings. A sweep's are checked before its first job starts."""
    first = compose(request.with_overrides(next(one_job_per_value(request))))
    swept = [f"{key}={values}" for key, values in (first.hydra["sweeper"].get("params") or {}).items()]
    is_sweep = {"-m", "--multirun", "hydra.mode=MULTIRUN"} & {*request.flags, *request.overrides}
    if swept and not (is_sweep or first.hydra["mode"] == RunMode.MULTIRUN):
        raise O2OError("hydra.sweeper.params describes a sweep. Add -m to run it.")
    in_file = [word for word in swept if key_of(word) not in map(key_of, request.overrides)]
    for overrides in one_job_per_value(request.with_overrides([*in_file, *request.overrides])):
        if HELP.isdisjoint(request.flags):
            check(compose(request.with_overrides(overrides)))

    def run_job(_: DictConfig) -> Any:
        current = HydraConfig.get()
        try:
            # Composed anew, since each job of a sweep meets other `when` conditions.
            return job(check(compose(request.with_overrides(current.overrides.task))))
        except (O2OError, OSError) as error:
            if current.mode == RunMode.RUN:
                sys.exit(one_line(error))  # past Hydra, which would add a line of its own
            print(one_line(error), file=sys.stderr)  # the sweep goes on, and fails at its end
            raise

    unnamed = ",".join(unnamed_keys(request.overrides))
    own = [f"hydra.help.header='{purpose}'", f"hydra.job.config.override_dirname.exclude_keys=[{unnamed}]"]
    words = [*request.overrides, *own, *extra, *launcher_defaults(first), *request.flags]
    with explained(), reading(Reading(request.folders, frozenset(first.files))), _as_command_line(words):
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
