"""A dataset's steps kept on disk, keyed by its bytes and by how the task reads them."""

import contextlib
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import platformdirs
import xxhash

from o2o.common.files import atomic_write
from o2o.data.source import Source
from o2o.data.steps import Steps, read_steps
from o2o.tasks.task import Task

CACHE_VERSION = 4  # raise it with any change to what reading makes of a dataset


def cache_folder() -> Path:
    return Path(os.environ.get("O2O_CACHE_DIR") or platformdirs.user_cache_dir("o2o"))


def load_steps(source: Source, task: Task) -> Steps:
    if not source.files():
        return read_steps(source, task)
    path = cache_folder() / f"{_key(source, task)}.npz"
    # A cache that is missing, damaged or can't be written costs time and nothing else.
    with (
        contextlib.suppress(EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile),
        path.open("rb") as file,
    ):
        arrays = dict(np.load(file, allow_pickle=False))
        facts, source.doubts = json.loads(arrays.pop("facts").item())
        return Steps(**arrays, **facts)
    steps = read_steps(source, task)
    arrays = {name: value for name, value in vars(steps).items() if isinstance(value, np.ndarray)}
    facts = {name: value for name, value in vars(steps).items() if name not in arrays}
    with contextlib.suppress(OSError), atomic_write(path) as out:
        np.savez(out, facts=json.dumps([facts, source.doubts]), **arrays)
    return steps


def _key(source: Source, task: Task) -> str:
    limit = task.env.collection_limit
    reading = (task.env.id, limit, task.observation, task.action, task.ends_at_goal)
    digest = xxhash.xxh3_128(repr((CACHE_VERSION, reading)).encode())
    for path in source.files():
        digest.update(f"{path.relative_to(source.path)} {path.stat().st_size}".encode())
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
