"""`o2o inspect`."""

from typing import TYPE_CHECKING

from o2o.cli.config import Settings, compose, run_hydra
from o2o.errors import O2OError

if TYPE_CHECKING:
    from o2o.data.inspection import Inspection

REPLAYED = 500


def _inspect(settings: Settings) -> "Inspection":
    from o2o.cli.build import build_task
    from o2o.data.inspection import Inspection
    from o2o.data.load import load_dataset

    return Inspection.of(load_dataset(build_task(settings), settings["workers"]), REPLAYED)


def inspect(*overrides: str) -> "Inspection":
    """`o2o inspect` from Python. Print the result, or look at its `problems`."""
    return _inspect(compose("train", overrides))


def _job(settings: Settings) -> None:
    inspection = _inspect(settings)
    print(inspection)
    if inspection.problems:
        raise O2OError(f"The data doesn't match its environment. {' '.join(inspection.problems)}")


def main(arguments: list[str]) -> None:
    run_hydra(
        "inspect", "o2o inspect: describe a dataset and check it against its environment.", _job, arguments
    )
