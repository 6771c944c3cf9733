"""`o2o collect`."""

from omegaconf import DictConfig

from o2o.cli.config import compose, explained, run_hydra, to_plain


def _job(config: DictConfig) -> str:
    from minari.storage import get_dataset_path

    from o2o.cli.build import build_task

    settings = to_plain(config)
    dataset_id = build_task(settings).generate(settings["workers"])
    print(f"{dataset_id} is in {get_dataset_path(dataset_id)}")
    return dataset_id


def collect(*overrides: str) -> str:
    """`o2o collect` from Python. Returns the dataset's Minari id."""
    with explained("train", overrides):
        return _job(compose("train", overrides))


def main(arguments: list[str]) -> None:
    run_hydra("collect", "train", _job, arguments)
