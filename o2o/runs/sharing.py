"""Lets the jobs of a sweep that would pretrain alike do it once."""

from pathlib import Path
from typing import Self

import filelock

from o2o.runs.checkpoints import Checkpoint, Checkpoints

FOLDER = ".pretraining"


class SharedPretraining:
    """One job at a time holds it and pretrains. The next goes on from its last checkpoint."""

    def __init__(self, sweep: Path, key: str) -> None:
        self._folder = sweep / FOLDER / key
        self._lock = filelock.FileLock(self._folder / ".lock")
        self._checkpoints = Checkpoints(self._folder)

    def __enter__(self) -> Self:
        self._folder.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            print("Waiting for the job that is running the same pretraining.", flush=True)
            self._lock.acquire(poll_interval=0.5)
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def join(self, own: Checkpoint | None, steps: int) -> tuple[Checkpoint | None, Checkpoints | None]:
        """The checkpoint to go on from, and where to share the coming ones, if they are of use."""
        newest = self._checkpoints.newest()
        reached, own_step = (checkpoint.step if checkpoint else -1 for checkpoint in (newest, own))
        if own_step > reached:
            return own, None  # made outside this sweep, or by other code
        if reached > own_step:
            print(f"Taking the sweep's shared pretraining, at step {reached:,} of {steps:,}.", flush=True)
        return newest, self._checkpoints if reached < steps else None
