"""Refuses overrides that Hydra would accept and nothing would read."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from o2o.errors import O2OError, did_you_mean

# These are passed to an agent's constructor, which does its own checking.
AGENT_ARGUMENT = re.compile(r"algo\.(offline|online)\.\w+")


def _entries(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield prefix + key, value
        if isinstance(value, dict):
            yield from _entries(value, f"{prefix}{key}.")


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def check_overrides(config_name: str, overrides: Sequence[str]) -> None:
    """Hydra must be initialised, so that a user's own config folders count too."""
    sources = GlobalHydra.instance().config_loader().get_sources()
    own = [override for override in overrides if not re.match(r"hydra\b", _key(override))]
    choices = [override for override in own if any(source.is_group(_key(override)) for source in sources)]
    defaults: Any = OmegaConf.to_container(hydra.compose(config_name, choices))
    known = dict(_entries(defaults))
    for override in own:
        key = _key(override)
        if override in choices or AGENT_ARGUMENT.fullmatch(key):
            continue
        if key not in known:
            raise O2OError(_no_such_setting(key, known, choices))
        if override.startswith("~"):
            raise O2OError(f"The setting {key} can't be removed.")
        if isinstance(known[key], dict) and not override.partition("=")[2].startswith("{"):
            example = next(child for child in known[key] if child != "_target_")
            raise O2OError(f"{key} is a group of settings; set one of them, such as {key}.{example}.")


def _no_such_setting(key: str, known: dict[str, Any], choices: Sequence[str]) -> str:
    candidates = sorted(known, key=len)
    same_ending = [name for name in candidates if name.endswith(f".{key.rpartition('.')[2]}")]
    hint = f" Did you mean {same_ending[0]}?" if same_ending else did_you_mean(key, candidates)
    scope = f" with {' '.join(choices)}" if choices else ""
    return f"There is no setting {key}{scope}.{hint}"
