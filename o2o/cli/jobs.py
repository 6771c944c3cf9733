"""The jobs that a command will run, and their folders, worked out before any of them starts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict

from o2o.cli.sweep import job_folder, without_set_aside
from o2o.errors import O2OError
from o2o.settings.compose import Composed, compose
from o2o.settings.request import Request, key_of

Adjust = Callable[[Composed], Composed]


@dataclass(frozen=True)
class Planned:
    overrides: list[str]
    sweep: Path
    folder: Path
    composed: Composed | O2OError  # or why it can't be


def has_fixed_jobs(config: DictConfig) -> bool:
    """An optimising sweeper chooses each job from the results of those before."""
    return "BasicSweeper" in config.hydra.sweeper._target_


def composed_or_error(request: Request, overrides: Sequence[str], adjust: Adjust) -> Composed | O2OError:
    """One job's fault doesn't stop the others."""
    try:
        return adjust(compose(request.with_overrides(overrides)))
    except O2OError as error:
        return error


def set_aside_in(composed: Composed | O2OError) -> tuple[str, ...]:
    return composed.set_aside if isinstance(composed, Composed) else ()


def planned_jobs(config: DictConfig, request: Request, adjust: Adjust) -> Iterator[Planned]:
    """In the sweeper's order. `config` is the sweep's own, from the Hydra that is running."""
    loader, own = GlobalHydra.instance().config_loader(), config.hydra
    in_files = [f"{key}={value}" for key, value in (own.sweeper.params or {}).items()]
    typed = OmegaConf.to_container(own.overrides.task)
    parsed = OverridesParser.create(loader).parse_overrides([*in_files, *map(str, typed or ())])
    (jobs,) = BasicSweeper.split_arguments(parsed, None)
    unnamed = list(own.job.config.override_dirname.exclude_keys)
    is_usual = _has_usual_folders(config, jobs)
    for number, words in enumerate(jobs):
        overrides = [word for word in words if not word.lstrip("+~").startswith(("hydra.", "hydra/"))]
        if is_usual:
            place = Path(own.sweep.dir), job_folder(overrides, unnamed)
        else:  # only Hydra can tell, and it takes a tenth of a second
            whole = loader.load_sweep_config(config, words)
            with open_dict(whole):
                whole.hydra.job.id = whole.hydra.job.num = number
            place = Path(whole.hydra.sweep.dir), str(whole.hydra.sweep.subdir)
        composed = composed_or_error(request, overrides, adjust)
        folder = without_set_aside(Path(*place), overrides, unnamed, set_aside_in(composed))
        yield Planned(overrides, place[0], folder, composed)


def _has_usual_folders(config: DictConfig, jobs: Sequence[Sequence[str]]) -> bool:
    """Whether all go into one folder, under the names that train.yaml gives them."""
    run_dirs = {word for words in jobs for word in words if key_of(word) == "run_dir"}
    is_ours = str(OmegaConf.to_container(config.hydra.sweep)).count("${o2o.") == len(config.hydra.sweep)
    return is_ours and len(run_dirs) < 2 and not OmegaConf.is_interpolation(config, "run_dir")
