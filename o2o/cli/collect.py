"""`o2o collect`."""

from o2o.cli.config import Settings, compose, run_hydra


def _job(settings: Settings) -> str:
    from minari.storage import get_dataset_path

    from o2o.cli.build import build_task

    dataset_id = build_task(settings).generate(settings["workers"])
    print(f"{dataset_id} is in {get_dataset_path(dataset_id)}")
    return dataset_id


def collect(*overrides: str) -> str:
    """`o2o collect` from Python. Returns the dataset's Minari id."""
    return _job(compose("train", overrides))


def main(arguments: list[str]) -> None:
    run_hydra("collect", _job, arguments)
