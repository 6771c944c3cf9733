"""`o2o collect`."""

from collections.abc import Sequence

from o2o.cli.config import Settings, compose, run_hydra
from o2o.cli.overrides import with_overrides


def _for_collecting(overrides: Sequence[str]) -> list[str]:
    """Here the data is always generated, and is all there is to seed."""
    words = [f"task.collect.{word}" if word.startswith("seed=") else word for word in overrides]
    return with_overrides(words, ["task.dataset=generated"])


def _job(settings: Settings) -> str:
    from minari.storage import get_dataset_path

    from o2o.cli.build import build_task

    dataset_id = build_task(settings).generate(settings["workers"])
    print(f"{dataset_id} is in {get_dataset_path(dataset_id)}")
    return dataset_id


def collect(*overrides: str) -> str:
    """`o2o collect` from Python. Returns the dataset's Minari id."""
    return _job(compose("train", _for_collecting(overrides)))


def main(arguments: list[str]) -> None:
    purpose = "o2o collect: generate a maze dataset. See task.collect.{steps,noise,cells,starts,goals,seed}."
    run_hydra("collect", purpose, _job, _for_collecting(arguments))
