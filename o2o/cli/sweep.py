"""The jobs of a multirun. Their folders are named by overrides, so running a sweep again resumes it."""

import hashlib
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import OmegaConf

from o2o.common.nested import is_under
from o2o.errors import O2OError
from o2o.settings.compose import Composed, compose, explained
from o2o.settings.request import Request, key_of
from o2o.settings.source import Reading, new_hydra

LONGEST_NAME = 120
# A run may be resumed with other values for these, so they name a folder only when they are swept.
RESUMABLE = re.compile(
    r"(run_dir|ignore_edits|workers|report|tensorboard|online\.steps|checkpoint\.\w+|wandb\.\w+)=[^,(]*"
)


def one_job_per_value(request: Request) -> list[Composed]:
    """The first job, then one for each other value that the command line or a file sweeps over."""
    jobs = [compose(request.with_overrides(each)) for each in _overrides_per_value(request)]
    typed, own = set(map(key_of, request.overrides)), jobs[0].hydra
    in_files = [f"{k}={v}" for k, v in (own["sweeper"].get("params") or {}).items() if key_of(k) not in typed]
    if not in_files:
        return jobs
    if not is_sweep(request, jobs[0]):
        raise O2OError("hydra.sweeper.params describes a sweep. Add -m to run it.")
    return one_job_per_value(request.with_overrides([*in_files, *request.overrides]))


def is_sweep(request: Request, composed: Composed) -> bool:
    is_typed = {"-m", "--multirun", "hydra.mode=MULTIRUN"} & {*request.flags, *request.overrides}
    return bool(is_typed) or composed.hydra["mode"] == RunMode.MULTIRUN


def check_holds_no_run(folder: str) -> None:
    if Path(folder).is_file():
        raise O2OError(f"run_dir={folder} is a file.")
    if Path(folder, "config.yaml").exists():
        raise O2OError(f"{folder} holds a single run. Choose another run_dir for a sweep.")


def _overrides_per_value(request: Request) -> Iterator[list[str]]:
    """Seeds are many, and all alike."""
    axes = []
    with explained(), new_hydra(Reading(request.folders)):
        parser = OverridesParser.create(GlobalHydra.instance().config_loader())
        for word, override in zip(
            request.overrides, parser.parse_overrides([*request.overrides]), strict=True
        ):
            if not override.is_sweep_override():
                axes.append([word])
            elif override.is_discrete_sweep():  # a continuous one is left to its sweeper
                values = [
                    f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()
                ]
                axes.append(values[:1] if override.key_or_group == "seed" else values)
    first = [values[0] for values in axes if values]
    yield first
    for index, values in enumerate(filter(None, axes)):
        for value in values[1:]:
            yield [*first[:index], value, *first[index + 1 :]]


def new_run_dir(name: str, settings: object) -> str:
    # The digest keeps apart runs that are launched within one second.
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:4]
    return f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}-{digest}"


def unnamed_keys(arguments: Sequence[str]) -> list[str]:
    return [match[1] for argument in arguments if (match := RESUMABLE.fullmatch(argument))]


def sweep_folder(run_dir: object) -> str:
    return "sweeps" if run_dir is None else str(Path(str(run_dir)).expanduser())


def job_folder(overrides: Sequence[str], unnamed: Sequence[str]) -> str:
    """Such as `algo-calql+seed-0`: a name that needs no quoting when it is passed back as `init_from`."""
    named = sorted(word for word in overrides if word.partition("=")[0] not in ("run_dir", *unnamed))
    exact = "+".join(word.replace("=", "-", 1) for word in named)
    safe = re.sub(r"[^\w.+-]", "_", exact, flags=re.ASCII)[:LONGEST_NAME]
    if safe == exact:
        return safe or "default"
    return f"{safe}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"


def without_set_aside(
    given: Path, words: Sequence[str], unnamed: Sequence[str], set_aside: Sequence[str]
) -> Path:
    """Hydra's folder for a job, but not named by overrides that don't apply to it."""
    applied = [word for word in words if not any(is_under(key, [key_of(word)]) for key in set_aside)]
    is_users_own = given.name != job_folder(words, unnamed)  # from hydra.sweep.subdir
    return given if is_users_own else given.with_name(job_folder(applied, unnamed))


def own_folder(hydra: Any, set_aside: Sequence[str]) -> Path:
    given, unnamed = Path(hydra.runtime.output_dir), list(hydra.job.config.override_dirname.exclude_keys)
    folder = without_set_aside(given, list(hydra.overrides.task), unnamed, set_aside)
    if folder != given:
        with suppress(OSError):  # it holds the run of a command that did apply them
            given.rmdir()
    return folder


def best_found(folder: Path, sweeper: Any) -> str | None:
    """What an optimising sweeper leaves in a file, and in a log that is switched off."""
    path = folder / "optimization_results.yaml"
    if "BasicSweeper" in sweeper["_target_"] or not path.is_file():
        return None
    found: Any = OmegaConf.to_container(OmegaConf.load(path))
    if "best_params" not in found:
        return f"The best settings are in {path}."
    words = shlex.join(f"{key}={value}" for key, value in found["best_params"].items())
    return f"The best final score was {found['best_value']:.4g}, with {words}"


OmegaConf.register_new_resolver("o2o.sweep_folder", sweep_folder, replace=True)
OmegaConf.register_new_resolver("o2o.job_folder", job_folder, replace=True)
