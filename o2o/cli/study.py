"""`o2o study`."""

import dataclasses
import pkgutil
from typing import TYPE_CHECKING, Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from o2o.cli.launch import launch
from o2o.cli.sweep import new_run_dir
from o2o.common.nested import Nested, flatten
from o2o.errors import O2OError
from o2o.settings.compose import Composed, compose_from_python
from o2o.settings.files import CONFIG_DIR
from o2o.settings.request import Request
from o2o.validation import no_such_setting

if TYPE_CHECKING:
    from o2o.studies.base import Study


def _check(composed: Composed) -> tuple["Study", Nested]:
    settings = composed.resolved()
    if not isinstance(settings["study"], dict) or "_target_" not in settings["study"]:
        names = sorted(path.stem for path in (CONFIG_DIR / "study").glob("*.yaml"))
        raise O2OError(f"Name a study with study=NAME. Choose from {', '.join(names)}.")
    arguments = dict(settings["study"])
    target = arguments.pop("_target_")
    try:
        study_class = pkgutil.resolve_name(str(target))
        known = {f"study.{field.name}" for field in dataclasses.fields(study_class)} - {"study.seed"}
        for key in flatten(settings).keys() - known - {"seed", "run_dir", "study._target_"}:
            raise no_such_setting(key, {*known, "seed", "run_dir"}, f" with study={study_class.name}")
        return study_class(seed=settings["seed"], **arguments), settings
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise O2OError(f"Can't build the study {target}: {error}") from error


def _run(chosen: "Study", settings: Nested) -> dict[str, Any]:
    from o2o.studies.run import run  # late, so that help doesn't wait for SciPy

    run_dir = settings["run_dir"] or new_run_dir(f"study-{chosen.name}-seed{chosen.seed}", settings)
    return run(chosen, settings | {"run_dir": str(run_dir)})


def study(*overrides: str) -> dict[str, Any]:
    """`o2o study` from Python. Returns the study's summary."""
    return _run(*_check(compose_from_python("study", overrides)))


def _job(checked: tuple["Study", Nested]) -> None:
    (chosen, settings), hydra = checked, HydraConfig.get()
    _run(chosen, settings | ({"run_dir": hydra.runtime.output_dir} if hydra.mode == RunMode.MULTIRUN else {}))


def main(arguments: list[str]) -> None:
    purpose = "o2o study: run the exact tabular and linear algorithms, and draw the results."
    launch(purpose, Request.parse("study", arguments), _check, _job)
