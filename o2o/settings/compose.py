"""Composes a request with Hydra, and turns its errors into one line each."""

import functools
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from o2o.data.legacy import refuse_legacy_name
from o2o.errors import O2OError, did_you_mean
from o2o.nested import Nested, flatten
from o2o.settings.files import CHOICES, CONFIG_DIR, IMPLIED, SettingsFile, base_values, names_in
from o2o.settings.request import Request, key_of
from o2o.settings.source import Reading, reading


@dataclass(frozen=True)
class Composed:
    request: Request
    written: Nested  # with its ${references} unresolved
    choices: dict[str, str]
    files: dict[str, SettingsFile]  # by name, such as `algo/iql`

    def resolved(self) -> Nested:
        with explained():
            values: Any = OmegaConf.to_container(self.config(), resolve=True, throw_on_missing=True)
        return values

    def config(self) -> DictConfig:
        return OmegaConf.create(self.written)

    def keys_set_by(self, name: str) -> list[str]:
        file, group = self.files[name], name.rpartition("/")[0].replace("/", ".")
        package = (file.package or group).removeprefix("_global_").strip(".")
        return list(flatten(file.values_among(self.files), f"{package}." if package else ""))

    def asked_for(self) -> list[str]:
        """The keys set for this very run: by an override, or by a file such as an experiment's."""
        typed = [word for word in self.request.overrides if not self.request.is_choice(word)]
        parsed = OverridesParser.create().parse_overrides(typed)
        keys = [key for override in parsed for key in flatten({override.key_or_group: override.value()})]
        for name, file in self.files.items():
            is_default = name.partition("/")[0] in CHOICES + IMPLIED or name == "train" or file.is_stored
            keys += [] if is_default else self.keys_set_by(name)
        return keys


def compose(request: Request, likely_files: Collection[str] = ()) -> Composed:
    """The files that get loaded decide the `when` conditions, so it takes two passes or a right guess."""
    for word in request.overrides:
        if key_of(word) in IMPLIED:
            raise O2OError(f"There is no setting {key_of(word)}: a task or an algorithm file chooses it.")
        if word.startswith("~") and not request.is_choice(word):
            raise O2OError(f"The setting {key_of(word)} can't be removed.")
    choices = request.with_overrides([word for word in request.overrides if request.is_choice(word)])
    chosen = frozenset(likely_files or _compose(choices, frozenset()).files)
    composed = _compose(request.with_overrides(request.overrides), chosen)
    if composed.files.keys() != chosen:
        return compose(request, composed.files)
    for name in composed.files:
        _check_file(composed, name)
    return composed


def _compose(request: Request, chosen: frozenset[str]) -> Composed:
    # Hydra takes a tenth of a second, and the shipped files don't change meanwhile.
    shipped_only = request.folders == (CONFIG_DIR,)
    return (_cached if shipped_only else _with_hydra)(request, chosen)


def _with_hydra(request: Request, chosen: frozenset[str]) -> Composed:
    state = Reading(request.folders, chosen)
    # With ++, Hydra takes any key, and leaves it to the schema to name the one that was meant.
    words = [
        word if request.is_choice(word) or word.startswith(("+", "hydra.")) else f"++{word}"
        for word in request.overrides
    ]
    with explained(), reading(state), hydra.initialize(config_path=None, version_base="1.3"):
        config = hydra.compose(request.config_name, words, return_hydra_config=True)
    written: Any = OmegaConf.to_container(config)
    return Composed(request, written, written.pop("hydra")["runtime"]["choices"], state.loaded)


_cached = functools.lru_cache(256)(_with_hydra)


def _check_file(composed: Composed, name: str) -> None:
    """Refuses what Hydra would pass over in silence."""
    file, folders = composed.files[name], composed.request.folders
    found = [path for folder in folders if (path := folder / f"{name}.yaml").is_file()]
    for hidden in found[1:]:
        if not hidden.is_relative_to(CONFIG_DIR) and hidden.read_bytes() != file.path.read_bytes():
            raise O2OError(f"{hidden} would not be read, since {file.path} has its name. Rename it.")
    for condition in file.sections:
        for other in names_in(condition):
            if not any((folder / f"{other}.yaml").is_file() for folder in folders):
                raise O2OError(
                    f"In {file.path}, `when: {condition}` needs {other}.yaml, which does not exist."
                )
    group, is_in_group, _ = name.partition("/")
    is_misplaced = is_in_group and file.package is None and group not in (*base_values(), "hydra", "study")
    if is_misplaced and file.values:
        raise O2OError(f"{file.path} must start with the line `# @package _global_`.")


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        raise O2OError(_unknown_option(error)) from error
    except (HydraException, OmegaConfBaseException) as error:
        raise O2OError(str(error) or str(error.__cause__)) from error


def _unknown_option(error: MissingConfigException) -> str:
    group, _, option = (error.missing_cfg_file or "").rpartition("/")
    if not error.options:
        return f"There is no file {error.missing_cfg_file}.yaml. Is its folder named by --config-dir?"
    refuse_legacy_name(option)
    hint = did_you_mean(option, error.options)
    return f"Unknown {group} {option}.{hint} Choose from {', '.join(error.options)}."
