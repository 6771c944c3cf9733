"""Lets the jobs of a sweep that would pretrain alike do it once."""

import inspect
import json
from pathlib import Path
from typing import Any, Self

import filelock
import xxhash

import o2o
from o2o.agents.base import Agent
from o2o.data.load import Dataset
from o2o.training.checkpoints import Checkpoint, Checkpoints
from o2o.training.experiment import Experiment
from o2o.training.summary import describe_device, library_versions

FOLDER = ".pretraining"
OFFLINE_SETTINGS = ("seed", "offline", "eval", "log", "compile", "cuda_graph")


def _source_digest(agent: Agent) -> str:
    """A version number misses a researcher's edits, to this package or to an agent of their own."""
    own = [inspect.getmodule(base) for base in type(agent).__mro__ if issubclass(base, Agent)]
    files = {Path(file) for module in own if (file := getattr(module, "__file__", None))}
    files |= set(Path(o2o.__file__).parent.rglob("*.py"))
    return xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sorted(files)))


def pretraining_key(experiment: Experiment, dataset: Dataset, agent: Agent) -> str:
    """A digest of all that the offline phase's weights and metrics depend on."""
    settings = experiment.settings
    inputs: list[Any] = [
        [settings[key] for key in OFFLINE_SETTINGS],
        settings["algo"]["offline"],
        dataset.task.to_plain(),
        dataset.transitions.fingerprint,
        describe_device(experiment.device),
        library_versions(),
        _source_digest(agent),
    ]
    return xxhash.xxh3_128_hexdigest(json.dumps(inputs, sort_keys=True).encode())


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
