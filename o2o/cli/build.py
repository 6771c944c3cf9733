"""Builds objects from composed settings."""

from pathlib import Path
from typing import Any

from hydra.utils import instantiate

from o2o.data.collect import CollectSettings
from o2o.data.load import TaskSettings
from o2o.errors import O2OError, did_you_mean
from o2o.replay import ReplayMode
from o2o.tasks.task import RewardTransform
from o2o.training.experiment import AgentFactory, Experiment, Schedule, choose_device
from o2o.training.tracking import WandbSettings


def _section(settings: dict[str, Any], key: str, example: str) -> dict[str, Any]:
    """A group of settings, which an override such as `eval=3` could have replaced by a single value."""
    section: Any = settings
    for part in key.split("."):
        section = section[part]
        if not isinstance(section, dict):
            raise O2OError(f"{key} is a group of settings; set one of them, such as {key}.{example}.")
    return section


def build_task(settings: dict[str, Any]) -> TaskSettings:
    task = dict(settings["task"])
    task["reward"] = RewardTransform(**_section(settings, "task.reward", "scale"))
    if "collect" in task:
        task["collect"] = CollectSettings(**_section(settings, "task.collect", "steps"))
    return TaskSettings(**task)


def build_agent_factory(settings: dict[str, Any], phase: str) -> AgentFactory:
    return instantiate(settings["algo"][phase], _partial_=True, _convert_="all")


def build_schedule(settings: dict[str, Any]) -> Schedule:
    online, evaluation = _section(settings, "online", "steps"), _section(settings, "eval", "every")
    checkpoint = _section(settings, "checkpoint", "every")
    return Schedule(
        offline_steps=_section(settings, "offline", "steps")["steps"],
        online_steps=online["steps"],
        warmup_steps=online["warmup_steps"],
        warmup_policy=online["warmup_policy"],
        eval_every=evaluation["every"],
        eval_episodes=evaluation["episodes"],
        log_every=_section(settings, "log", "every")["every"],
        checkpoint_every=checkpoint["every"],
        checkpoint_keep=checkpoint["keep"],
    )


def build_experiment(settings: dict[str, Any]) -> Experiment:
    init_from = None if settings["init_from"] is None else Path(str(settings["init_from"])).expanduser()
    if init_from is not None:
        settings = settings | {"offline": {"steps": 0}}  # config.yaml says what this run does
    return Experiment(
        title=f"{settings['algo']['name']} on {settings['task']['name']}, preset={settings['preset']['name']}",
        task=build_task(settings),
        offline_agent=build_agent_factory(settings, "offline"),
        online_agent=build_agent_factory(settings, "online"),
        replay=ReplayMode(**settings["replay"]),
        schedule=build_schedule(settings),
        seed=settings["seed"],
        device=choose_device(settings["device"]),
        threads=settings["threads"],
        workers=settings["workers"],
        run_dir=Path(str(settings["run_dir"])).expanduser(),
        init_from=init_from,
        wandb=WandbSettings(**_section(settings, "wandb", "mode")),
        settings=settings,
    )
