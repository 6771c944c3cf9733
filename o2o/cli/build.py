"""Builds objects from composed settings."""

from pathlib import Path

from hydra.errors import InstantiationException
from hydra.utils import instantiate

from o2o.cli.config import Settings
from o2o.data.collect import CollectSettings
from o2o.data.load import TaskSettings
from o2o.errors import O2OError
from o2o.replay import ReplayMode
from o2o.tasks.change import MazeChange
from o2o.tasks.environment import import_from_current_folder
from o2o.tasks.task import RewardTransform
from o2o.training.experiment import AgentFactory, Experiment, Schedule, choose_device
from o2o.training.tracking import WandbSettings


def build_task(settings: Settings) -> TaskSettings:
    task = dict(settings["task"])
    try:
        task["reward"] = RewardTransform(**task["reward"])
        if "collect" in task:
            task["collect"] = CollectSettings(**task["collect"])
        if "change" in task:
            task["change"] = MazeChange(**task["change"])
        return TaskSettings(**task)
    except TypeError as error:  # a task file of the user's own
        raise O2OError(f"The task's settings don't fit: {error}") from error


def build_agent_factory(settings: Settings, phase: str) -> AgentFactory:
    import_from_current_folder()  # where an agent of the user's own may be
    try:
        return instantiate(settings["algo"][phase], _partial_=True, _convert_="all")
    except InstantiationException as error:
        raise O2OError(str(error.__cause__ or error)) from error


def build_schedule(settings: Settings) -> Schedule:
    return Schedule(
        offline_steps=settings["offline"]["steps"],
        online_steps=settings["online"]["steps"],
        warmup_steps=settings["online"]["warmup_steps"],
        warmup_policy=settings["online"]["warmup_policy"],
        eval_every=settings["eval"]["every"],
        eval_episodes=settings["eval"]["episodes"],
        log_every=settings["log"]["every"],
        checkpoint_every=settings["checkpoint"]["every"],
        checkpoint_keep=settings["checkpoint"]["keep"],
    )


def build_experiment(settings: Settings, cores: int | None = None, sweep: Path | None = None) -> Experiment:
    """`cores` is this job's share of the machine, where it has neighbours."""
    init_from = None if settings["init_from"] is None else Path(str(settings["init_from"])).expanduser()
    if init_from is not None:
        settings = settings | {"offline": {"steps": 0}}  # config.yaml says what this run does
    return Experiment(
        title="{algo[name]} on {task[name]}, preset={preset[name]}".format_map(settings),
        task=build_task(settings),
        offline_agent=build_agent_factory(settings, "offline"),
        online_agent=build_agent_factory(settings, "online"),
        replay=ReplayMode(**settings["replay"]),
        schedule=build_schedule(settings),
        seed=settings["seed"],
        device=choose_device(settings["device"]),
        cuda_graph=settings["cuda_graph"],
        compile=settings["compile"],
        threads=cores if settings["threads"] is None else settings["threads"],
        workers=cores if settings["workers"] is None else settings["workers"],
        run_dir=Path(str(settings["run_dir"])).expanduser(),
        init_from=init_from,
        sweep=sweep,
        wandb=WandbSettings(**settings["wandb"]),
        settings=settings,
    )
