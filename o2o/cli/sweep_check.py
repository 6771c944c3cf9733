"""Finds a sweep's bad settings before its first job, rather than after hours of the others."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from o2o.cli.config import compose_within_hydra
from o2o.errors import O2OError, one_line

ANY_MACHINE = {"device": "cpu", "cuda_graph": False}  # the jobs may run on a node with other hardware


def one_job_per_value(overrides: Sequence[str]) -> Iterator[list[str]]:
    """The first job, then one for each other swept value. Seeds are many, and all alike."""
    parser = OverridesParser.create(GlobalHydra.instance().config_loader())
    axes = []
    for word, override in zip(overrides, parser.parse_overrides(list(overrides)), strict=True):
        if not override.is_sweep_override():
            axes.append([word])
        elif override.is_discrete_sweep():  # a continuous one is left to its sweeper
            values = [f"{override.get_key_element()}={value}" for value in override.sweep_string_iterator()]
            axes.append(values[:1] if override.key_or_group == "seed" else values)
    first = [values[0] for values in axes]
    yield first
    for index, values in enumerate(axes):
        for value in values[1:]:
            yield [*first[:index], value, *first[index + 1 :]]


def check_sweep(config: DictConfig, config_name: str) -> None:
    """Exits, because Hydra would turn a callback's error into a warning and go on."""
    from o2o.cli.build import build_experiment

    try:
        if Path(config.hydra.sweep.dir, "config.yaml").exists():
            raise O2OError(
                f"{config.hydra.sweep.dir} holds a single run. Choose another run_dir for a sweep."
            )
        for overrides in one_job_per_value(config.hydra.overrides.task):
            settings = compose_within_hydra(config_name, overrides)
            build_experiment(settings | ANY_MACHINE).checked_architecture()
    except O2OError as error:
        sys.exit(one_line(error))
