"""`o2o collect`."""

from collections.abc import Sequence

from o2o.cli.launch import launch
from o2o.schema import RunSettings
from o2o.settings.compose import compose_from_python
from o2o.settings.request import Request
from o2o.settings.run import data_settings


def _for_collecting(overrides: Sequence[str]) -> list[str]:
    """Here the data is always generated, and is all there is to seed."""
    words = [f"task.collect.{word}" if str(word).startswith("seed=") else word for word in overrides]
    return [*words, "task.dataset=generated"]


def _job(settings: RunSettings) -> str:
    from minari.storage import get_dataset_path

    from o2o.data.load import generate

    dataset_id = generate(settings.task, settings.workers)
    path = get_dataset_path(dataset_id)
    print(f"{dataset_id} is in {path}" if path.is_dir() else f"The data is in {path}")
    return dataset_id


def collect(*overrides: str) -> str:
    """`o2o collect` from Python. Returns the dataset's Minari id, or its path for a -v2 task."""
    return _job(data_settings(compose_from_python("train", _for_collecting(overrides))))


def main(arguments: list[str]) -> None:
    purpose = "o2o collect: generate a maze dataset. See task.collect.{steps,noise,cells,starts,goals,seed}."
    launch(purpose, Request.parse("train", _for_collecting(arguments)), data_settings, _job)
