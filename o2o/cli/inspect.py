"""`o2o inspect`."""

from typing import TYPE_CHECKING

from o2o.cli.launch import launch
from o2o.errors import O2OError
from o2o.schema import RunSettings
from o2o.settings.compose import compose_from_python
from o2o.settings.request import Request
from o2o.settings.run import data_settings

if TYPE_CHECKING:
    from o2o.data.inspection import Inspection

REPLAYED = 500


def _inspect(settings: RunSettings) -> "Inspection":
    from o2o.data.inspection import Inspection
    from o2o.data.load import load_dataset

    return Inspection.of(load_dataset(settings.task, settings.workers), REPLAYED)


def inspect(*overrides: str) -> "Inspection":
    """`o2o inspect` from Python. Print the result, or look at its `problems`."""
    return _inspect(data_settings(compose_from_python("train", overrides)))


def _job(settings: RunSettings) -> None:
    inspection = _inspect(settings)
    print(inspection)
    if inspection.problems:
        raise O2OError(f"The data doesn't match its environment. {' '.join(inspection.problems)}")


def main(arguments: list[str]) -> None:
    purpose = "o2o inspect: describe a dataset and check it against its environment."
    launch(purpose, Request.parse("train", arguments), data_settings, _job)
