"""Reads one YAML file of settings, as its author meant it."""

import functools
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from o2o.common.nested import Nested, flatten, merged
from o2o.errors import O2OError
from o2o.settings.migrations import SETTINGS
from o2o.settings.tables import as_reference, is_table

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package in a wheel, and beside it in a checkout.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

CHOICES = ("task", "algo", "preset", "replay")  # the groups that the command line chooses from
IMPLIED = ("robot", "recipe")  # those that a task and an algorithm choose from
PACKAGE_LINE = re.compile(r"(?:\s*(?:#.*|---.*)\n)*?\s*#\s*@package\s+(\S+)")


@dataclass(frozen=True, kw_only=True)
class SettingsFile:
    path: Path
    package: str | None  # where Hydra puts its values; None: under the name of its group
    defaults: Any  # Hydra's defaults list
    values: Nested
    sections: dict[str, Nested] = field(default_factory=dict)  # by condition, such as `preset=cpu robot=ant`
    is_stored: bool = False  # a run's config.yaml

    @property
    def is_shipped(self) -> bool:
        return self.path.is_relative_to(CONFIG_DIR)

    def sections_among(self, in_use: Collection[str]) -> dict[str, Nested]:
        """Its own values, then each section whose condition holds, given the names of the files in use."""
        sections = {"": self.values} | self.sections
        return {when: values for when, values in sections.items() if set(names_in(when)) <= set(in_use)}


def names_in(condition: str) -> list[str]:
    return condition.replace("=", "/").split()


def read_file(path: Path) -> SettingsFile:
    """The result is shared between callers, who must not change it."""
    try:
        return _parse(path, path.read_text(encoding="utf-8-sig"))
    except (O2OError, OmegaConfBaseException, UnicodeError, yaml.YAMLError) as error:
        raise O2OError(f"In {path}: {error}") from error


@functools.lru_cache(256)
def _parse(path: Path, text: str) -> SettingsFile:
    spelt = yaml.load(text, yaml.BaseLoader) or {}  # as text, where an empty value differs from null
    if not isinstance(spelt, dict):
        raise O2OError("settings are written as key: value.")
    written: Any = OmegaConf.to_container(OmegaConf.create(text)) if spelt else {}
    if "format_version" in written:
        stored = SETTINGS.migrate(written, "the run")
        stored.pop("origin", None)
        return SettingsFile(path=path, package=None, defaults=[], values=with_base(stored), is_stored=True)

    defaults, sections = written.pop("defaults", None) or [], written.pop("when", None) or {}
    if not isinstance(defaults, list):
        raise O2OError("defaults must be a list, with a dash before each entry.")
    if not isinstance(sections, dict) or not all(isinstance(v, dict | None) for v in sections.values()):
        raise O2OError("`when` holds conditions such as preset=cpu, each with its settings.")
    for key, value in (entry for section in sections.values() for entry in (section or {}).items()):
        if str(key).split(".")[0] in ("run_dir", "hydra", "defaults") or (
            key in CHOICES and isinstance(value, str)
        ):
            raise O2OError(
                f"{key} can't be set under `when`, since it is needed before any condition is known."
            )
    for group in CHOICES:
        if isinstance(written.get(group), str):  # as on the command line
            defaults.append({f"override /{group}": written.pop(group)})
    header, is_empty = PACKAGE_LINE.match(text), not (written or sections)
    return SettingsFile(
        path=path,
        package="_global_" if is_empty and not defaults else header and header[1],
        defaults=defaults,
        values=_nested(written, spelt),
        sections={str(k): _nested(v, spelt["when"].get(k)) for k, v in sections.items() if v},
    )


def _nested(written: dict[Any, Any], spelt: Any) -> Nested:
    """Unfolds dotted keys, and drops the groups that were left empty."""
    spelt = spelt if isinstance(spelt, dict) else {}
    nested: Nested = {}
    for key, value in written.items():
        names = str(key).split(".")
        if spelt.get(key) == "" and value is None and names[-1] in _shipped_groups():
            continue
        if is_table(value):
            value = as_reference(value)
        elif isinstance(value, dict) and names[0] != "hydra":  # a sweeper's dotted keys are its own
            value = _nested(value, spelt.get(key))
        for name in reversed(names):
            value = {name: value}
        before, after = flatten(nested), flatten(merged(nested, value))
        if twice := [key for key in before if key in flatten(value) or key not in after]:
            raise O2OError(f"{twice[0]} is set twice.")
        nested = merged(nested, value)
    return nested


@functools.cache
def shipped_keys() -> frozenset[str]:
    """Every key that a shipped file sets."""
    in_groups = [path for group in CHOICES + IMPLIED for path in CONFIG_DIR.glob(f"{group}/**/*.yaml")]
    files = map(read_file, [CONFIG_DIR / "train.yaml", *in_groups])
    return frozenset(
        k for file in files for part in (file.values, *file.sections.values()) for k in flatten(part)
    )


@functools.cache
def _shipped_groups() -> frozenset[str]:
    return frozenset(name for key in shipped_keys() for name in key.split(".")[:-1])


def is_shipped(group: str, name: str) -> bool:
    return name in {path.stem for path in (CONFIG_DIR / group).iterdir()}


def base_values() -> Nested:
    return {k: v for k, v in read_file(CONFIG_DIR / "train.yaml").values.items() if k != "hydra"}


def with_base(stored: Nested) -> Nested:
    """A setting that is newer than a run has its value in train.yaml, which is how things were before it."""
    return merged(base_values(), stored)
