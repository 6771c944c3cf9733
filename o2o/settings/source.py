"""Serves our YAML files and the user's to Hydra, through its plugin interfaces."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

import hydra
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.global_hydra import GlobalHydra
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult, ConfigSource
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import OmegaConf

from o2o.settings.files import CONFIG_DIR, SettingsFile, read_file

SCHEME = "o2o"


@dataclass
class Reading:
    folders: Sequence[Path]  # an earlier one hides a later one's files
    chosen: frozenset[str] = frozenset()  # the names that make `when` conditions hold
    loaded: dict[str, SettingsFile] = field(default_factory=dict)  # by name, such as `algo/iql`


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


class SettingsFolder(ConfigSource):
    @staticmethod
    def scheme() -> str:
        return SCHEME

    def _file(self, config_path: str) -> Path:
        return Path(self.path, f"{config_path.removesuffix('.yaml')}.yaml")

    def load_config(self, config_path: str) -> ConfigResult:
        state = _current.get() or Reading([])  # a launcher's worker composes its own options too
        file = state.loaded[config_path.removesuffix(".yaml")] = read_file(self._file(config_path))
        values = file.values_among(state.chosen)
        config = OmegaConf.create(values | ({"defaults": file.defaults} if file.defaults else {}))
        for name, value in values.items():
            if isinstance(value, dict) and name != "hydra":
                OmegaConf.set_struct(config[name], False)  # the schema says which keys exist
        return ConfigResult(self.provider, self.full_path(), config, {"package": file.package})

    def available(self) -> bool:
        return self.is_group("")

    def is_group(self, config_path: str) -> bool:
        return Path(self.path, config_path).is_dir()

    def is_config(self, config_path: str) -> bool:
        return self._file(config_path).is_file()

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        kinds = {
            path.name.removesuffix(".yaml"): ObjectType.GROUP if path.is_dir() else ObjectType.CONFIG
            for path in Path(self.path, config_path).iterdir()
            if path.is_dir() or path.suffix == ".yaml"
        }
        return sorted(name for name, kind in kinds.items() if results_filter in (None, kind))
