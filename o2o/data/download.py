"""Fetches one file, so that it is there whole or not at all."""

import contextlib
import shutil
import urllib.request
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path

import filelock

from o2o.common.files import atomic_write
from o2o.errors import O2OError

PATIENCE_SECONDS = 60


def download(url: str, path: Path, opens: Callable[[Path], bool]) -> None:
    """`opens` tells the file from one that was cut off, or from a page that a proxy sent in its place."""
    new_folders = [folder for folder in path.parents if not folder.exists()]
    lock = path.with_name(f".{path.name}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # The lock only saves parallel jobs the traffic. The write is safe without it, so its file may go.
        with filelock.FileLock(lock):
            if not path.exists():
                _fetch(url, path, opens)
    except (HTTPException, OSError, ValueError) as error:
        raise O2OError(
            f"The download of {url} failed: {error}. If you have the file, put it in {path.parent}."
        ) from error
    finally:
        for remove in (lock.unlink, *(folder.rmdir for folder in new_folders)):
            with contextlib.suppress(OSError):  # a folder that holds the file stays
                remove()


def _fetch(url: str, path: Path, opens: Callable[[Path], bool]) -> None:
    print(f"Downloading {url} to {path.parent}", flush=True)
    with urllib.request.urlopen(url, timeout=PATIENCE_SECONDS) as answer, atomic_write(path) as file:
        shutil.copyfileobj(answer, file)
        if getattr(answer, "length", None):
            raise OSError(f"it ended {answer.length:,} bytes early")
        file.flush()
        if not opens(Path(file.name)):
            raise OSError(f"what came is not a whole {path.suffix} file")
