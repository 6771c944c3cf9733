"""Flat arrays kept on disk, keyed by the dataset's bytes and by what the task makes of them."""

import contextlib
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import platformdirs
import xxhash

from o2o.data.source import Source
from o2o.data.transitions import ARRAYS, Transitions, read_transitions
from o2o.files import atomic_write
from o2o.tasks.task import Task

CACHE_VERSION = 1  # raise it with any change to what loading makes of a dataset


def cache_folder() -> Path:
    return Path(os.environ.get("O2O_CACHE_DIR") or platformdirs.user_cache_dir("o2o"))


def load_transitions(source: Source, task: Task) -> Transitions:
    path = cache_folder() / f"{_key(source, task)}.npz"
    # A cache that is missing, damaged or can't be written costs time and nothing else.
    with (
        contextlib.suppress(EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile),
        path.open("rb") as file,
    ):
        cached = np.load(file, allow_pickle=False)
        return Transitions(**{name: cached[name] for name in ARRAYS}, **json.loads(cached["facts"].item()))
    transitions = read_transitions(source, task)
    facts = json.dumps({"fingerprint": transitions.fingerprint, "repairs": transitions.repairs})
    with contextlib.suppress(OSError), atomic_write(path) as out:
        np.savez(out, facts=facts, **{name: getattr(transitions, name) for name in ARRAYS})
    return transitions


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
