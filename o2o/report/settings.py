"""The settings by which runs are alike or unlike, flat and as text."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from o2o.common.nested import is_under

Settings = dict[str, str]

UNSET = "null"
CODE = "code"  # no setting: the version of the user's own code, where a report has several
# What a fair comparison holds equal between algorithms.
PROTOCOL = ("preset.name", "offline.steps", "online.steps", "eval.every", "eval.episodes")
BUDGET = PROTOCOL[:3]
PHASES = ("algo.offline", "algo.online")
SHORT_NAMES = {"preset.name": "preset", "replay.mode": "replay", "replay.n_step": "n_step"}


def as_text(value: Any) -> str:
    """The value as it would be typed, so that 50 and 50.0 are one."""
    if isinstance(value, list):
        return f"[{','.join(map(as_text, value))}]"
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return value if isinstance(value, str) else json.dumps(value, default=str)


def task_and_method(values: Mapping[str, Any]) -> tuple[Settings, Settings]:
    """The reward is the method's: each algorithm brings its own transform, which no score goes through."""
    texts = {key: as_text(value) for key, value in values.items()}
    task = {k: v for k, v in texts.items() if is_under(k, ["task"]) and not is_under(k, ["task.reward"])}
    return task, {key: text for key, text in texts.items() if key not in task}


def differing(all_settings: Collection[Settings]) -> list[str]:
    keys = dict.fromkeys(key for settings in all_settings for key in settings)
    return [key for key in keys if len({settings.get(key) for settings in all_settings}) > 1]


def short_name(key: str) -> str:
    if is_under(key, PHASES):
        return key  # without its prefix, it would read as one of the schedule's settings
    return SHORT_NAMES.get(key, key.removeprefix("algo.").removeprefix("task."))


def describe(settings: Mapping[str, str], separator: str = " ") -> str:
    return separator.join(f"{short_name(key)}={value}" for key, value in settings.items())


def as_typed(settings: Mapping[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items())
