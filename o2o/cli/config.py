"""Composes settings with Hydra, and turns its errors into one line each."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
import yaml
from hydra.errors import HydraException, InstantiationException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from o2o.data.legacy import refuse_legacy_name
from o2o.errors import O2OError, did_you_mean

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package in a wheel, and beside it in a checkout.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"
GROUPS = ("task", "algo", "preset", "replay")


def _compose(name: str, overrides: Sequence[str]) -> DictConfig:
    with hydra.initialize_config_dir(str(CONFIG_DIR), version_base="1.3"):
        return hydra.compose(name, list(overrides))


def compose(name: str, overrides: Sequence[str]) -> DictConfig:
    with explained(name, overrides):
        return _compose(name, overrides)


def run_hydra(command: str, name: str, job: Callable[[DictConfig], Any], arguments: Sequence[str]) -> None:
    """Runs `job` under Hydra's own command line, with its multirun, --cfg and --help."""
    with (
        explained(name, arguments),
        mock.patch.object(sys, "argv", [f"o2o {command}", *arguments]),
        mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),  # raise, rather than print a traceback and exit
    ):
        hydra.main(str(CONFIG_DIR), name, version_base="1.3")(job)()


def to_plain(config: DictConfig) -> dict[str, Any]:
    plain: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    return plain


@contextmanager
def explained(name: str, overrides: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except InstantiationException as error:
        cause = error.__cause__
        raise cause if isinstance(cause, O2OError) else O2OError(str(error)) from None
    except MissingConfigException as error:
        raise O2OError(_unknown_option(error)) from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise O2OError(_unknown_key(error, name, overrides) or str(error).split("\nSee http")[0]) from error


def _unknown_option(error: MissingConfigException) -> str:
    group, _, option = (error.missing_cfg_file or "").rpartition("/")
    if not error.options:
        return str(error).splitlines()[0]
    refuse_legacy_name(option)
    return f"Unknown {group} {option}.{did_you_mean(option, error.options)} Choose from {', '.join(error.options)}."


def _keys(settings: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in settings.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")


def _unknown_key(error: Exception, name: str, overrides: Sequence[str]) -> str | None:
    match = re.match(r"Could not override '([^']+)'", str(error))
    if match is None:
        return None
    chosen = [override.split(",")[0] for override in overrides if override.partition("=")[0] in GROUPS]
    try:
        config = _compose(name, chosen)
    except HydraException:  # the choice comes from the user's own folder, or the command has no groups
        config, chosen = _compose(name, []), []
    settings: Any = OmegaConf.to_container(config)
    known = [key for key in _keys(settings) if not key.startswith(("algo.offline.", "algo.online."))]
    scope = f" with {' '.join(chosen)}" if chosen else ""
    return f"There is no setting {match[1]}{scope}.{did_you_mean(match[1], known)}"
