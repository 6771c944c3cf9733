"""Serves our YAML files and the user's to Hydra, through its plugin interfaces."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from string import Template
from typing import Any

import hydra
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

from o2o.common.nested import merged
from o2o.settings.files import CONFIG_DIR, SettingsFile, read_file

SCHEME = "o2o"


@dataclass
class Reading:
    folders: Sequence[Path]  # an earlier one hides a later one's files
    in_use: Sequence[str] = ()  # the names of the chosen files and of those they include, in their order
    loaded: dict[str, SettingsFile] = field(default_factory=dict)  # by name, such as `algo/iql`

    def paths_of(self, name: str) -> list[Path]:
        return [path for folder in self.folders if (path := folder / f"{name}.yaml").is_file()]

    def spelt_out(self, entry: Any, group: str) -> list[Any]:
        """In a defaults list, `optional cpu/${robot}` is each such file that exists, for the robots in use.

        Hydra would try only the chosen one, and so a robot that includes the ant would lose the ant's values.
        """
        if not (isinstance(entry, str) and entry.startswith("optional ")):
            return [entry]
        pattern, names = entry.removeprefix("optional "), []
        slots = list(dict.fromkeys(re.findall(r"\$\{(\w+)\}", pattern)))
        options = [[Path(name).name for name in self.in_use if Path(name).parent == Path(s)] for s in slots]
        for chosen in itertools.product(*options):
            names.append(Template(pattern).safe_substitute(dict(zip(slots, chosen, strict=True))))
        return [name for name in names if self.paths_of(str(Path(group, name)))]


_current: ContextVar[Reading | None] = ContextVar("reading", default=None)


@contextmanager
def reading(state: Reading) -> Iterator[None]:
    """Within it, a new Hydra reads `state.folders`. One that was running is set aside meanwhile."""
    for plugin in (SettingsFolder, SettingsSearchPath):
        Plugins.instance().register(plugin)
    running, token = GlobalHydra.instance().hydra, _current.set(state)
    GlobalHydra.instance().clear()
    try:
        yield
    finally:
        _current.reset(token)
        GlobalHydra.instance().hydra = running


@contextmanager
def new_hydra(state: Reading) -> Iterator[None]:
    with reading(state), hydra.initialize_config_dir(str(CONFIG_DIR), version_base="1.3"):
        yield


class SettingsSearchPath(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        state = _current.get()
        for folder in state.folders if state else ():
            search_path.prepend(SCHEME, f"{SCHEME}://{folder}", SearchPathQuery(provider="main"))


class SettingsFolder(FileConfigSource):
    @staticmethod
    def scheme() -> str:
        return SCHEME

    def load_config(self, config_path: str) -> ConfigResult:
        state = _current.get() or Reading([])  # a launcher's worker composes its own options too
        name = config_path.removesuffix(".yaml")
        file = state.loaded[name] = read_file(Path(self.path, f"{name}.yaml"))
        values = functools.reduce(merged, file.sections_among(state.in_use).values())
        defaults = [
            each for entry in file.defaults for each in state.spelt_out(entry, name.rpartition("/")[0])
        ]
        config = OmegaConf.create(values | ({"defaults": defaults} if defaults else {}))
        for key, value in values.items():
            if isinstance(value, dict) and key != "hydra":
                OmegaConf.set_struct(config[key], False)  # the schema says which keys exist
        return ConfigResult(self.provider, self.full_path(), config, {"package": file.package})
