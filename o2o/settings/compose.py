"""Composes a request with Hydra, as layers of values, and turns its errors into one line each."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from o2o.common.nested import Nested, flatten
from o2o.data.legacy import refuse_legacy_name
from o2o.errors import O2OError, did_you_mean
from o2o.settings.files import CHOICES, CONFIG_DIR, IMPLIED, SettingsFile, base_values, is_shipped, names_in
from o2o.settings.phases import PHASES, remove, shared_key
from o2o.settings.request import Override, Request, key_of
from o2o.settings.source import Reading, new_hydra

TYPED = "command line"


class Layer(NamedTuple):
    """Values that apply together: a file's, those of one of its `when` sections, or the typed ones."""

    name: str  # such as `algo/iql`, or TYPED
    values: dict[str, Any]  # by dotted key
    condition: str = ""


@dataclass(frozen=True)
class Composed:
    request: Request
    written: Nested  # with its ${references} unresolved
    choices: dict[str, str]
    files: dict[str, SettingsFile]  # by name, such as `algo/iql`
    hydra: Nested  # its own settings, as the files give them
    layers: tuple[Layer, ...]  # a later one wins
    outranked: tuple[str, ...] = ()  # the phases' own keys that gave way to a shared one
    set_aside: tuple[str, ...] = ()  # those that were asked for, but for the other jobs of a sweep

    def resolved(self) -> Nested:
        with explained():
            values: Any = OmegaConf.to_container(self.config(), resolve=True, throw_on_missing=True)
        return values

    def config(self) -> DictConfig:
        return OmegaConf.create(self.written)

    def keys_set_by(self, *names: str) -> list[str]:
        return [key for layer in self.layers if layer.name in names for key in layer.values]

    @property
    def typed(self) -> list[str]:
        return self.keys_set_by(TYPED)

    def asked_for(self) -> list[str]:
        """The keys set for this very run: by an override, or by a file such as an experiment's."""
        usual = ("train", "study")
        files = [name for name, file in self.files.items() if not (name in usual or file.is_stored)]
        keys = self.keys_set_by(
            TYPED, *(name for name in files if name.split("/")[0] not in CHOICES + IMPLIED)
        )
        return [key for key in keys if key not in self.set_aside + self.outranked]


def compose(request: Request) -> Composed:
    if implied := [key_of(word) for word in request.overrides if key_of(word) in IMPLIED]:
        raise O2OError(f"There is no setting {implied[0]}: a task's or an algorithm's file chooses it.")
    # Hydra takes a tenth of a second, and the shipped files don't change meanwhile.
    from_files = _from_shipped_files if request.folders == (CONFIG_DIR,) else _from_files
    with explained():
        overrides = OverridesParser.create().parse_overrides(list(request.overrides))
        for swept in (each for each in overrides if each.is_sweep_override()):
            raise O2OError(f"{swept.input_line} gives several values. To sweep over them, add --multirun.")
        composed = from_files(request.with_overrides([*filter(request.is_choice, request.overrides)]))
        composed = _in_both_phases(_with_typed(composed, request, overrides))
    _check_applied(composed)
    return composed


def compose_from_python(config_name: str, arguments: Sequence[Override]) -> Composed:
    composed = compose(Request.from_python(config_name, arguments))
    if (composed.hydra["sweeper"] or {}).get("params"):
        raise O2OError("hydra.sweeper.params describes a sweep, which runs from the command line with -m.")
    return composed


def _from_files(request: Request) -> Composed:
    state, choices = Reading(request.folders), list(request.overrides)
    with new_hydra(state):
        loader = GlobalHydra.instance().config_loader()
        for _ in range(2):  # the chosen files first, since they decide which optional ones follow
            listed = loader.compute_defaults_list(request.config_name, choices, RunMode.RUN).defaults
            packages = [(str(each.config_path).removesuffix(".yaml"), each.package) for each in listed]
            state.in_use = [name for name, _ in packages if name in state.loaded]
        config = hydra.compose(request.config_name, choices, return_hydra_config=True)
    files = {name: state.loaded[name] for name in state.in_use}
    for name in files:
        _check_file(state, name)
    layers = tuple(
        Layer(name, flatten(values, f"{package}." if package else ""), condition)
        for name, package in packages
        if name in files
        for condition, values in files[name].sections_among(files).items()
    )
    written: Any = OmegaConf.to_container(config)
    own = written.pop("hydra")
    return Composed(request, written, own["runtime"]["choices"], files, own, layers)


_from_shipped_files = functools.lru_cache(256)(_from_files)


def _with_typed(composed: Composed, request: Request, overrides: Sequence[Any]) -> Composed:
    """Any key is taken, and it is left to the schema to name the one that was meant."""
    config, typed = composed.config(), Nested()
    for override in overrides:
        key = override.key_or_group
        group, _, name = key.rpartition(".")
        if override.is_hydra_override() or request.is_choice(override.input_line):
            continue
        if not override.is_delete():
            OmegaConf.update(config, key, override.value(), force_add=True)
            typed |= flatten({key: override.value()})
        elif group in PHASES:  # the phase then has the shared value, or none
            OmegaConf.select(config, group).pop(name, None)
        else:
            raise O2OError(f"The setting {key} can't be removed.")
    written: Any = OmegaConf.to_container(config)
    return replace(composed, request=request, written=written, layers=(*composed.layers, Layer(TYPED, typed)))


def _in_both_phases(composed: Composed) -> Composed:
    """`algo.X` replaces a phase's own X of a lower rank: shipped or stored, the user's files, typed."""
    ranks = {name: int(not (file.is_stored or file.is_shipped)) for name, file in composed.files.items()}
    rank = {key: ranks.get(layer.name, 2) for layer in composed.layers for key in layer.values}
    keys = [
        key for key in flatten(composed.written) if rank.get(shared_key(key) or key, 0) > rank.get(key, 0)
    ]
    for key in keys:
        remove(composed.written, key)
    return replace(composed, outranked=tuple(keys))


def _check_file(state: Reading, name: str) -> None:
    """Refuses what Hydra would pass over in silence."""
    file = state.loaded[name]
    for hidden in state.paths_of(name)[1:]:
        if not hidden.is_relative_to(CONFIG_DIR) and hidden.read_bytes() != file.path.read_bytes():
            raise O2OError(f"{hidden} would not be read, since {file.path} has its name. Rename it.")
    for condition in file.sections:
        for other in (other for other in names_in(condition) if not state.paths_of(other)):
            raise O2OError(f"In {file.path}, `when: {condition}` needs {other}.yaml, which does not exist.")
    group, is_in_group, _ = name.partition("/")
    is_misplaced = is_in_group and file.package is None and group not in (*base_values(), "hydra", "study")
    if is_misplaced and file.values:
        raise O2OError(f"{file.path} must start with the line `# @package _global_`.")


def _check_applied(composed: Composed) -> None:
    asked_for, values = composed.asked_for(), flatten(composed.written)
    if "hydra.run.dir" in (*asked_for, *map(key_of, composed.request.overrides)):
        raise O2OError("hydra.run.dir has no effect here. Use run_dir.")
    if "preset.published" in asked_for:
        raise O2OError("preset.published can't be set: it says whether a paper ran this algorithm and task.")
    for group in ("task", "algo", "preset"):
        name = str(values.get(f"{group}.name"))
        if f"{group}.name" in asked_for and name != composed.choices.get(group) and is_shipped(group, name):
            raise O2OError(f"{group}.name only labels a run. To choose {name}, write {group}={name}.")
    # A general setting may give way to an algorithm's or a task's need. One of theirs would never apply.
    shipped = [name for name, file in composed.files.items() if file.is_shipped]
    for name in composed.files.keys() - shipped:
        later = {"preset": ("task/", "algo/"), "task": ("algo/",)}.get(name.partition("/")[0], ())
        for other in (other for other in shipped if other.startswith(later)):
            lost = set(composed.keys_set_by(name)) & set(composed.keys_set_by(other))
            for key in sorted(lost - flatten(base_values()).keys() - set(asked_for)):
                raise O2OError(
                    f"{key} in {composed.files[name].path} has no effect, since {other}.yaml sets it later. "
                    "Move it to an experiment file."
                )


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
        return (
            f"There is no file {error.missing_cfg_file}.yaml. "
            "Name its folder with --config-dir, or remove it from the defaults list that names it."
        )
    refuse_legacy_name(option)
    hint = did_you_mean(option, error.options)
    return f"Unknown {group} {option}.{hint} Choose from {', '.join(error.options)}, or see --config-dir."
