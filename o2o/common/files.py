"""Writes that leave either the old file or the whole new one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

PARTIAL_PREFIX = ".partial-"


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder on the same file system as `parent`, so that a rename out of it is atomic."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL_PREFIX, dir=parent) as folder:
        yield Path(folder)


def remove_partial(parent: Path) -> None:
    """What a killed process left half written. The caller must be the only one who writes to `parent`."""
    for abandoned in parent.glob(f"{PARTIAL_PREFIX}*/"):
        shutil.rmtree(abandoned)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    with staging_folder(path.parent) as folder:
        with (folder / "file").open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        (folder / "file").replace(path)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as file:
        file.write(text.encode())
