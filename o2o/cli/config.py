"""Composes settings with Hydra, and turns its errors into one line each."""

import hashlib
import os
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigSource
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from o2o.cli.launchers import launcher_defaults
from o2o.cli.overrides import check_overrides, quote_paths, split_arguments, with_overrides
from o2o.cli.sweep import job_folder, sweep_folder, unnamed_keys
from o2o.data.legacy import refuse_legacy_name
from o2o.errors import O2OError, did_you_mean, one_line
from o2o.training import migrations

_PACKAGE = Path(__file__).resolve().parent.parent
# Inside the package in a wheel, and beside it in a checkout.
CONFIG_DIR = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"

Settings = dict[str, Any]

OmegaConf.register_new_resolver("o2o.sweep_folder", sweep_folder, replace=True)
OmegaConf.register_new_resolver("o2o.job_folder", job_folder, replace=True)

# Hydra would miss a `# @package` line behind a byte-order mark, and silently file the settings elsewhere.
_read_header = ConfigSource._get_header_dict
ConfigSource._get_header_dict = staticmethod(  # type: ignore[method-assign]
    lambda config_text: _read_header(config_text.removeprefix("\ufeff"))
)


def compose(name: str, overrides: Sequence[str]) -> Settings:
    if not all(isinstance(override, str) for override in overrides):
        raise O2OError(f'Pass each override as a string of its own, as in train("seed=1"); got {overrides}.')
    with hydra.initialize_config_dir(str(CONFIG_DIR), version_base="1.3"):
        return compose_within_hydra(name, quote_paths(overrides))


def compose_within_hydra(name: str, overrides: Sequence[str]) -> Settings:
    with _explained():
        check_overrides(name, overrides)
        return _resolve(hydra.compose(name, list(overrides)))


def run_hydra(command: str, purpose: str, job: Callable[[Settings], Any], arguments: Sequence[str]) -> None:
    """Runs `job` on the training settings under Hydra's own command line, with its -m, --cfg and --help."""

    def checked_job(config: DictConfig) -> Any:
        current = HydraConfig.get()
        try:
            with _explained():
                check_overrides(current.job.config_name or "train", current.overrides.task)
                return job(_resolve(config))
        except (O2OError, OSError) as error:
            if current.mode == RunMode.RUN:
                sys.exit(one_line(error))  # past Hydra, which would add a line of its own
            print(one_line(error), file=sys.stderr)  # the sweep goes on, and fails at its end
            raise

    unnamed = ",".join(unnamed_keys(arguments))
    own = [f"hydra.help.header='{purpose}'", f"hydra.job.config.override_dirname.exclude_keys=[{unnamed}]"]
    own += launcher_defaults(arguments)
    words = quote_paths(arguments)
    try:
        with (
            _explained(),
            mock.patch.object(sys, "argv", [f"o2o {command}", *with_overrides(words, own)]),
            mock.patch.dict(os.environ, HYDRA_FULL_ERROR="1"),  # raise, rather than print a traceback
        ):
            hydra.main(str(CONFIG_DIR), "train", version_base="1.3")(checked_job)()
    except O2OError as error:
        if str(error).startswith("Could not override") and not any(
            re.match("--?c", word) for word in arguments
        ):
            # Hydra's advice would be to add the key with a plus. Ours names the nearest key that exists.
            compose("train", [_first_of_sweep(word) for word in split_arguments(words)[0]])
        raise


def new_run_dir(name: str, settings: Settings) -> str:
    # The digest keeps apart runs that are launched within one second.
    digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:4]
    return f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}-{digest}"


def _first_of_sweep(override: str) -> str:
    return re.sub(r"^([\w/]+=[\w-]+),.*", r"\1", override)


def _resolve(config: DictConfig) -> Settings:
    settings: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    if "format_version" in settings:  # a run's own config.yaml is the config
        migrations.migrate(settings, migrations.SETTINGS, "The config file")
    _make_counts_whole(settings)
    return settings


def _make_counts_whole(settings: Settings) -> None:
    """People write `steps=1e6`, which Hydra reads as a float."""
    for key, value in settings.items():
        if isinstance(value, dict):
            _make_counts_whole(value)
        elif isinstance(value, float) and value.is_integer() and key.endswith(("steps", "every")):
            settings[key] = int(value)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        raise O2OError(_unknown_option(error)) from error
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise O2OError(str(error).split("\nSee http")[0] or str(error.__cause__)) from error


def _unknown_option(error: MissingConfigException) -> str:
    group, _, option = (error.missing_cfg_file or "").rpartition("/")
    if not error.options:
        return str(error).splitlines()[0]
    refuse_legacy_name(option)
    hint = did_you_mean(option, error.options)
    return f"Unknown {group} {option}.{hint} Choose from {', '.join(error.options)}."
