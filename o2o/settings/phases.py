"""When a phase's own value, such as `algo.online.X`, gives way to the shared `algo.X`."""

from o2o.common.nested import Nested

PHASES = ("algo.offline", "algo.online")
# The classes are no arguments, and pretraining has no online row to calibrate.
NEVER_REPLACED = ("algo.offline._target_", "algo.online._target_", "algo.offline.calibrate_online")


def shared_key(key: str) -> str | None:
    """The key that sets this one in both phases, if there is one."""
    for phase in PHASES:
        if key.startswith(f"{phase}.") and key not in NEVER_REPLACED:
            return key.replace(phase, "algo", 1)
    return None


def remove(settings: Nested, key: str) -> None:
    """With the groups that this leaves empty."""
    name, _, rest = key.partition(".")
    if rest:
        remove(settings[name], rest)
    if not rest or not settings[name]:
        del settings[name]
