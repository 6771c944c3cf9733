"""What a job needs to know of the Hydra launcher that runs it."""

import io
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

import joblib

from o2o.settings.compose import Composed
from o2o.settings.request import key_of

REQUEUES_AFTER_TIME_OUT = 100


def plugin_defaults(composed: Composed) -> list[str]:
    """Left alone, Slurm's launcher lets a job die at its time limit, and Optuna seeks the lowest score."""
    keys = {*composed.asked_for(), *map(key_of, composed.request.overrides)}
    defaults: dict[str, Any] = {}
    if composed.choices["hydra/launcher"] == "submitit_slurm":
        defaults["hydra.launcher.max_num_timeout"] = REQUEUES_AFTER_TIME_OUT
    if composed.choices["hydra/sweeper"] == "optuna":
        defaults["hydra.sweeper.direction"] = "maximize"
    return [f"{key}={value}" for key, value in defaults.items() if key not in keys]


def cores_per_job(launcher: Mapping[str, Any]) -> int | None:
    """None where a job has the machine to itself."""
    if "n_jobs" in launcher:
        cores, jobs = joblib.cpu_count(), launcher["n_jobs"]
        return max(1, cores // (jobs if jobs > 0 else max(1, cores + 1 + jobs)))
    if "submitit_folder" in launcher:
        return launcher["cpus_per_task"] or int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    return None


class _Labelled(io.TextIOBase):
    """Writes whole lines, each after a label. It is no terminal, so progress comes as lines, not bars."""

    def __init__(self, stream: TextIO, label: str) -> None:
        self._stream, self._label, self._unfinished = stream, label, ""

    def write(self, text: str) -> int:
        *lines, self._unfinished = (self._unfinished + text).split("\n")
        self._stream.write("".join(f"{self._label}{line}\n" for line in lines))
        self._stream.flush()
        return len(text)


@contextmanager
def labelled_output(launcher: Mapping[str, Any], job_number: int) -> Iterator[None]:
    """Tells apart the lines of jobs that share a terminal."""
    if "n_jobs" not in launcher:
        yield
        return
    out, err = (_Labelled(stream, f"[job {job_number}] ") for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(err):
        yield
