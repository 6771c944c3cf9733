"""Prepares overrides for Hydra, and refuses those that it would accept and nothing would read."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import OmegaConf

from o2o.errors import O2OError, did_you_mean

# Added or removed like this, a key is for an agent's constructor, which does its own checking.
AGENT_ARGUMENT = re.compile(r"[+~]+algo\.(offline|online)\.\w+")
PHASE_KEYS = ("algo.offline", "algo.online")
PATH_KEYS = ("run_dir", "init_from", "task.dataset")
FLAGS_WITH_A_PATH = ("--config-dir", "-cd", "--config-path", "-cp")
GROUPS = ("task", "algo", "preset", "replay")
INTERNAL_GROUPS = (
    "recipe",
    "robot",
    "learner",
    "robot/by_recipe",
    "preset/by_robot",
    "preset/by_recipe",
    "preset/by_robot/by_recipe",
)


def quote_paths(arguments: Sequence[str]) -> list[str]:
    """A path stays text, though it holds `=`, brackets or letters that Hydra's grammar would reject."""
    sweeping = "-m" in arguments or "--multirun" in arguments
    quoted = []
    for argument in arguments:
        key, _, value = argument.partition("=")
        for_hydra = value in ("", "null") or value[0] in "'\"" or "${" in value or (sweeping and "," in value)
        if key in PATH_KEYS and not for_hydra:
            argument = f"{key}={QuotedString(value, Quote.single).with_quotes()}"
        quoted.append(argument)
    return quoted


def split_arguments(arguments: Sequence[str]) -> tuple[list[str], list[str]]:
    """The overrides, and the flags with their values."""
    overrides: list[str] = []
    flags: list[str] = []
    for before, word in itertools.pairwise(["", *arguments]):
        is_override = re.match(r"[^-].*=|~", word) and before not in FLAGS_WITH_A_PATH
        (overrides if is_override else flags).append(word)
    return overrides, flags


def with_overrides(arguments: Sequence[str], added: Sequence[str]) -> list[str]:
    """Hydra's parser takes the overrides only as one unbroken run, so they all go before the flags."""
    overrides, flags = split_arguments(arguments)
    return [*overrides, *added, *flags]


def _entries(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield prefix + key, value
        if isinstance(value, dict):
            yield from _entries(value, f"{prefix}{key}.")


def _key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def _settings_and_choices(config_name: str, choices: Sequence[str]) -> tuple[dict[str, Any], dict[str, str]]:
    config: Any = OmegaConf.to_container(hydra.compose(config_name, list(choices), return_hydra_config=True))
    chosen = config.pop("hydra")["runtime"]["choices"]
    return dict(_entries(config)), chosen


def _check_own_files(settings: dict[str, Any], choices: Sequence[str]) -> None:
    """An experiment file may set what exists for its task and algorithm, and nothing else."""
    known, _ = _settings_and_choices("train", choices)
    for key in settings:
        if key not in known and not key.startswith(PHASE_KEYS):
            in_group = (
                "" if "." in key else " A file of overrides starts with the line `# @package _global_`."
            )
            raise O2OError(_no_such_setting(key, known, []) + in_group)


def _is_unread(key: str, known: dict[str, Any]) -> bool:
    """A shared setting, such as the penalty's weight, that this algorithm passes to neither of its agents."""
    if not key.startswith("algo.") or key.startswith((*PHASE_KEYS, "algo.name")):
        return False
    read = [f"{name}." for name in re.findall(r"\$\{(algo\.[\w.]+)\}", str(known["algo"]))]
    return not any(name.startswith(f"{key}.") or f"{key}.".startswith(name) for name in read)


def check_overrides(config_name: str, overrides: Sequence[str]) -> None:
    """Hydra must be initialised, so that a user's own config folders count too."""
    sources = GlobalHydra.instance().config_loader().get_sources()
    own = [override for override in overrides if not re.match(r"hydra\b", _key(override))]
    choices = [override for override in own if any(source.is_group(_key(override)) for source in sources)]
    choices = [override for override in choices if _key(override) not in INTERNAL_GROUPS]
    known, chosen = _settings_and_choices(config_name, choices)
    from_own_files = config_name != "train" or any(_key(choice) not in GROUPS for choice in choices)
    if from_own_files and all(group in chosen for group in GROUPS):
        _check_own_files(known, [f"{group}={chosen[group]}" for group in GROUPS])
    values = {_key(override): override.partition("=")[2].strip("'\"") for override in own}
    generates = values.get("task.dataset", known.get("task.dataset")) == "generated"
    for override in own:
        key = _key(override)
        if override in choices or AGENT_ARGUMENT.fullmatch(override.partition("=")[0]):
            continue
        if key not in known:
            raise O2OError(_no_such_setting(key, known, choices))
        if _is_unread(key, known):
            raise O2OError(f"{key} has no effect here: neither agent of algo={known['algo.name']} reads it.")
        if key.startswith("task.collect.") and not generates:
            raise O2OError(f"{key} applies to generated data only. Add task.dataset=generated.")
        if override.startswith("~"):
            raise O2OError(f"The setting {key} can't be removed.")
        if isinstance(known[key], dict) and not override.partition("=")[2].startswith("{"):
            example = next(child for child in known[key] if child != "_target_")
            raise O2OError(f"{key} is a group of settings; set one of them, such as {key}.{example}.")


def _no_such_setting(key: str, known: dict[str, Any], choices: Sequence[str]) -> str:
    candidates = sorted((n for n in known if n.startswith(PHASE_KEYS) == key.startswith(PHASE_KEYS)), key=len)
    same_ending = [name for name in candidates if name.endswith(f".{key.rpartition('.')[2]}")]
    hint = f" Did you mean {same_ending[0]}?" if same_ending else did_you_mean(key, candidates, 0.75)
    scope = f" with {' '.join(choices)}" if choices else ""
    return f"There is no setting {key}{scope}.{hint}"
