"""Brings what earlier releases stored up to today's formats. The files themselves are left as they are."""

from collections.abc import Callable, Sequence
from typing import Any

from o2o.errors import O2OError

Stored = dict[str, Any]
Migration = Callable[[Stored], None]


def _settings_1_to_2(settings: Stored) -> None:
    """Version 1 knew one backup, actor objective and kind of optimism, and no change to a maze."""
    algo, backup = settings["algo"], {"members": None, "entropy": False}
    algo |= {"actor_objective": "min", "backup": backup}
    for phase in ("offline", "online"):
        target = {"_target_": "o2o.agents.settings.BackupSettings"}
        algo[phase] |= {"actor_objective": "min", "backup": target | backup}
    if "check" in algo:
        algo["optimism"] = algo["online"]["optimism"] = "compounding"
    if "collect" in settings["task"]:
        settings["task"]["change"] = {"open": [], "close": [], "actuators": 1.0}
    settings["report"] = True


def _settings_2_to_3(settings: Stored) -> None:
    settings["replay"]["n_step"] = 1


def _checkpoint_1_to_2(checkpoint: Stored) -> None:
    checkpoint["task"]["actuators"] = 1.0
    checkpoint["architecture"]["actor.type"] = "SquashedActor"


# Entry i leads from version i + 1 to the next, so a format's version is its number of migrations plus one.
SETTINGS: Sequence[Migration] = [_settings_1_to_2, _settings_2_to_3]
CHECKPOINT: Sequence[Migration] = [_checkpoint_1_to_2]


def current_version(migrations: Sequence[Migration]) -> int:
    return len(migrations) + 1


def migrate(stored: Stored, migrations: Sequence[Migration], owner: object) -> Stored:
    """Changes `stored` to today's format, without its `format_version`, and returns it."""
    current = current_version(migrations)
    version = stored.pop("format_version")
    if version not in range(1, current + 1):
        raise O2OError(f"{owner} has format {version}, and this o2o reads up to {current}. Upgrade o2o.")
    try:
        for migration in migrations[version - 1 :]:
            migration(stored)
    except (KeyError, TypeError) as error:
        raise O2OError(f"{owner} lacks part of what format {version} holds: {error}") from error
    return stored
