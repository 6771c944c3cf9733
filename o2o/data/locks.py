"""Keeps parallel jobs from generating or downloading the same dataset at once."""

from pathlib import Path

from filelock import FileLock
from minari.storage import get_dataset_path


def bookkeeping_path(dataset_id: str, suffix: str) -> Path:
    """A file in a hidden folder, which Minari's listings pass over."""
    return get_dataset_path(".o2o") / (dataset_id.replace("/", "+") + suffix)


def dataset_lock(dataset_id: str) -> FileLock:
    path = bookkeeping_path(dataset_id, ".lock")
    path.parent.mkdir(exist_ok=True)
    return FileLock(path)
