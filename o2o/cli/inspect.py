"""`o2o inspect`."""

from typing import TYPE_CHECKING

from o2o.cli.calls import words_for
from o2o.cli.launch import launch
from o2o.schema import RunSettings
from o2o.settings.compose import compose_from_python
from o2o.settings.request import Override, Request
from o2o.settings.run import data_settings

if TYPE_CHECKING:
    from o2o.data.inspection import Inspection
    from o2o.data.lent import Arrays, Factory


def _inspect(settings: RunSettings) -> "Inspection":
    from o2o.data.inspection import Inspection
    from o2o.data.load import load_dataset

    return Inspection(load_dataset(settings.task, settings.workers))


def inspect(*overrides: Override, data: "Arrays | None" = None, env: "Factory | None" = None) -> "Inspection":
    """`o2o inspect` from Python. Print the result, or look at its `problems`."""
    with words_for(overrides, data, env, task="custom") as words:
        return _inspect(data_settings(compose_from_python("train", words)))


def _job(settings: RunSettings) -> None:
    inspection = _inspect(settings)
    print(inspection)
    inspection.dataset.findings.raise_if_refused(inspection.dataset.name)


def main(arguments: list[str]) -> None:
    purpose = "o2o inspect: describe a dataset and check it against its environment."
    launch(purpose, Request.parse("train", arguments), data_settings, _job)
