"""The formats of a run's config.yaml. A setting that is only added needs none: see `files.with_base`."""

from o2o.common.formats import Format, Stored
from o2o.common.nested import beyond


def _1_to_2(settings: Stored) -> None:
    """Version 1 knew one backup, actor objective and kind of optimism."""
    algo = settings["algo"]
    for group in (algo, algo["offline"], algo["online"]):
        group |= {"actor_objective": "min", "backup": {"members": None, "entropy": False}}
    if "check" in algo:
        algo["optimism"] = algo["online"]["optimism"] = "compounding"
    if "collect" in settings["task"]:
        settings["task"]["change"] = {"open": [], "close": [], "actuators": 1.0}


def _2_to_3(settings: Stored) -> None:
    settings["replay"]["n_step"] = 1


def _3_to_4(settings: Stored) -> None:
    """Version 3 copied every argument into both phases, recorded no origin, and trained on any data."""
    settings["task"]["accept"] = ["columns", "wrappers", "walls", "replay", "resets", "terminals", "rewards"]
    task, preset = settings["task"], settings["preset"]
    if preset["name"] == "cpu" and "collect" in task and str(task["env_id"]).startswith("AntMaze"):
        preset["name"] = "cpu_flat"  # which is where the ant's values of that time are now
    algo, steps = settings["algo"], settings["offline"]["steps"]
    for group in (*algo["offline"].values(), *algo["online"].values()):
        if isinstance(group, dict) and group.get("_target_", "").startswith("o2o.agents.settings."):
            del group["_target_"]
    own = {"steps": steps, "seed": settings["seed"], "n_step": 1, "agent": algo["offline"]}
    settings["origin"] = {"pretraining": own if steps else None}
    algo |= {phase: beyond(algo, algo[phase]) for phase in ("offline", "online")}


def _4_to_5(settings: Stored) -> None:
    """Version 4 left rewards in their own units, and only a maze could change."""
    task, reward = settings["task"], settings["task"]["reward"]
    reward["span"] = None
    if task.get("collect"):  # a maze's returns are known, and that span changes nothing
        returns = (0, 100 * reward["shift"], reward["scale"] + reward["shift"])
        reward["span"] = round(max(returns) - min(returns), 12)
    if task.get("change") is None:
        task.pop("change", None)


def _5_to_6(settings: Stored) -> None:
    """Version 5 recorded no code, and its disc_golf knew one kind of optimism."""
    settings["origin"]["code"], algo = {}, settings["algo"]
    if algo["name"] == "disc_golf" or algo["online"]["_target_"] == "o2o.agents.optimistic.OptimisticSAC":
        algo["optimism"] = "compounding"


SETTINGS = Format(_1_to_2, _2_to_3, _3_to_4, _4_to_5, _5_to_6)
