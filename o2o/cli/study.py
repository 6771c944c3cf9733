"""`o2o study`."""

import pkgutil
import re
from collections.abc import Sequence
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import OmegaConf

from o2o.cli.config import CONFIG_DIR, Settings, compose, new_run_dir, run_hydra
from o2o.cli.sweep import job_folder
from o2o.errors import O2OError


def _job_folder(overrides: Sequence[str], unnamed: Sequence[str]) -> str:
    """Without the pluses that `main` adds, so that a job's folder is the same in any sweep."""
    return job_folder([word.removeprefix("++") for word in overrides], unnamed)


OmegaConf.register_new_resolver("o2o.study_folder", _job_folder, replace=True)


def _run(settings: Settings) -> dict[str, Any]:
    if not isinstance(settings.get("study"), dict):
        names = sorted(path.stem for path in (CONFIG_DIR / "study").glob("*.yaml"))
        raise O2OError(f"Name a study with study=NAME. Choose from {', '.join(names)}.")
    # Imported late, so that help and misspellings don't wait for SciPy.
    from o2o.studies.run import run

    arguments = dict(settings["study"])
    target = arguments.pop("_target_", None)
    try:
        chosen = pkgutil.resolve_name(str(target))(seed=settings["seed"], **arguments)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise O2OError(f"Can't build the study {target}: {error}") from error
    if settings["run_dir"] is None:
        name = f"study-{chosen.name}-seed{chosen.seed}"
        settings["run_dir"] = new_run_dir(name, settings)
    return run(chosen, settings | {"run_dir": str(settings["run_dir"])})


def study(*overrides: str) -> dict[str, Any]:
    """`o2o study` from Python. Returns the study's summary."""
    return _run(compose("study", overrides))


def _job(settings: Settings) -> None:
    hydra = HydraConfig.get()
    if hydra.mode == RunMode.MULTIRUN:
        settings["run_dir"] = hydra.runtime.output_dir
    _run(settings)


def main(arguments: list[str]) -> None:
    purpose = "o2o study: run the exact tabular and linear algorithms, and draw the results."
    if len(_named_studies(arguments)) > 1:
        # Hydra first composes a sweep without the swept group, where a study's settings don't exist yet.
        _check_settings_exist(arguments)
        arguments = [f"++{word}" if word.startswith("study.") else word for word in arguments]
    try:
        run_hydra("study", purpose, _job, ["--config-name=study", *arguments])
    except O2OError as error:
        if str(error).startswith("Could not override"):
            _check_settings_exist(arguments)
        raise


def _named_studies(arguments: list[str]) -> list[str]:
    choices = [word.removeprefix("study=") for word in arguments if word.startswith("study=")]
    return choices[-1].split(",") if choices else []


def _check_settings_exist(arguments: list[str]) -> None:
    """Hydra's advice would be to add the key with a plus. Ours names the nearest key that exists."""
    if not (names := _named_studies(arguments)):
        raise O2OError("Name a study with study=NAME before changing its settings.")
    keys = [match[0] for word in arguments if (match := re.match(r"(?!hydra|study=)[\w.]+=", word))]
    for name in names:
        compose("study", [f"study={name}", *(f"{key}0" for key in keys)])
