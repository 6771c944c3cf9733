"""The settings by which runs are alike or unlike, flat and as text."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from o2o.nested import flatten

Settings = dict[str, str]

UNSET = "null"
# Where and how a run was computed, as opposed to what it computed.
INCIDENTAL = (
    *("seed", "run_dir", "init_from", "task.dataset", "report"),
    *("workers", "checkpoint", "wandb", "log", "device", "threads", "cuda_graph", "compile"),
)
# What a fair comparison holds equal between algorithms.
PROTOCOL = ("preset.name", "offline.steps", "online.steps", "eval.every", "eval.episodes")
BUDGET = PROTOCOL[:3]
OFFLINE_AGENT = "algo.offline"
PRETRAINING = "pretraining"  # no setting of a config: the agent, where `init_from` brought another one's


def is_under(key: str, prefixes: Collection[str]) -> bool:
    return any(key == prefix or key.startswith(f"{prefix}.") for prefix in prefixes)


def as_text(value: Any) -> str:
    """The value as it would be typed, so that 50 and 50.0 are one."""
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value, default=str)


def comparable(config: Mapping[str, Any]) -> tuple[Settings, Settings]:
    """The settings of the task and those of the method. A null one counts as absent."""
    task: Settings = {}
    method: Settings = {}
    for key, value in flatten(config).items():
        if value is not None and not is_under(key, INCIDENTAL):
            # Each algorithm brings its own reward transform, and scores are never transformed.
            of_task = is_under(key, ["task"]) and not is_under(key, ["task.reward"])
            (task if of_task else method)[key] = as_text(value)
    return task, method


def differing(all_settings: Collection[Settings]) -> list[str]:
    keys = dict.fromkeys(key for settings in all_settings for key in settings)
    return [key for key in keys if len({settings.get(key) for settings in all_settings}) > 1]


def source_of(key: str) -> str | None:
    """The setting that this one copies, unless it is set alone."""
    if key == "algo.entropy.learning_rate":
        return "algo.actor.learning_rate"
    if is_under(key, ["algo.offline", "algo.online"]):
        return "algo." + key.split(".", 2)[-1]
    return None


def short_name(key: str) -> str:
    if is_under(key, ["algo.offline", "algo.online"]):
        return key  # without its prefix, it would read as one of the schedule's settings
    short = key.removeprefix("algo.").removeprefix("task.")
    return {"preset.name": "preset", "replay.mode": "replay", "replay.n_step": "n_step"}.get(short, short)


def describe(settings: Mapping[str, str], separator: str = " ") -> str:
    return separator.join(f"{short_name(key)}={value}" for key, value in settings.items())


def as_typed(settings: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())
