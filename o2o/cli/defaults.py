"""What the shipped configs give a task, algorithm and preset, for a report to hold its runs against."""

import functools
import re
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig, OmegaConf

from o2o.cli.config import CONFIG_DIR
from o2o.report.defaults import STAND_IN, Defaults
from o2o.report.settings import Settings, comparable
from o2o.training.run_folder import flatten


def defaults_of(task: Settings, algorithm: str, preset: str) -> Defaults:
    """A choice of the user's own is measured against a shipped one, so no run's text reaches Hydra."""
    own_task = not _is_shipped("task", task["task.name"])
    own_algorithm = not _is_shipped("algo", algorithm)
    values, follows = _flat(
        _same_robot(task) if own_task else task["task.name"],
        STAND_IN if own_algorithm else algorithm,
        preset if _is_shipped("preset", preset) else "paper",  # which changes nothing
    )
    of_task, of_method = comparable(values)
    return Defaults(
        task=None if own_task else of_task,
        dataset=None if own_task else values["task.dataset"],
        method=comparable({"replay": _file("replay/mix")})[1] | of_method,  # the ratio, once replay=mix
        follows=follows,
        general=frozenset(_file("train")),
        is_stand_in=own_algorithm,
    )


@functools.cache
def _is_shipped(group: str, name: str) -> bool:
    return name in {path.stem for path in (CONFIG_DIR / group).glob("*.yaml")}


def _same_robot(task: Settings) -> str:
    if "task.collect.steps" not in task:
        return "custom"
    return "antmaze-umaze" if task.get("task.env_id", "").startswith("Ant") else "pointmaze-umaze"


@functools.cache
def _file(name: str) -> dict[str, Any]:
    settings: Any = OmegaConf.to_container(OmegaConf.load(CONFIG_DIR / f"{name}.yaml"))
    return flatten(settings)


@functools.cache
def compose_shipped(task: str, algorithm: str, preset: str) -> DictConfig:
    """Unresolved. A run that reports on itself, or a user's own program, may be inside Hydra already."""
    running = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_dir(str(CONFIG_DIR), version_base="1.3"):
            return hydra.compose("train", [f"task={task}", f"algo={algorithm}", f"preset={preset}"])
    finally:
        GlobalHydra.instance().hydra = running


@functools.cache
def _flat(task: str, algorithm: str, preset: str) -> tuple[dict[str, Any], dict[str, str]]:
    """The values, and for each setting that copies another, that one's key."""
    config = compose_shipped(task, algorithm, preset)
    written: Any = OmegaConf.to_container(config)
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    follows = {}
    for key, value in flatten(written).items():
        if link := re.fullmatch(r"\$\{(\.*)([\w.]+)\}", str(value)):
            follows[key] = ".".join([*key.split(".")[: -len(link[1])], link[2]])
    return flatten(resolved), follows
