"""When a phase's own value, such as `algo.online.X`, gives way to the shared `algo.X`."""

from collections.abc import Collection, Sequence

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


def outranked(keys: Collection[str], layers: Sequence[Collection[str]]) -> list[str]:
    """Those of `keys` whose shared key a later layer sets. Any key that no layer has comes before all."""
    rank = {key: index for index, layer in enumerate(layers) for key in layer}
    return [key for key in keys if rank.get(shared_key(key) or key, -1) > rank.get(key, -1)]


def remove(settings: Nested, key: str) -> None:
    """With the groups that this leaves empty."""
    name, _, rest = key.partition(".")
    if rest:
        remove(settings[name], rest)
    if not rest or not settings[name]:
        del settings[name]
