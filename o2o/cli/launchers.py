"""What a job needs to know of the Hydra launcher that runs it."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import joblib

REQUEUES_AFTER_TIME_OUT = 100


def launcher_defaults(arguments: Sequence[str]) -> list[str]:
    """Left alone, the Slurm launcher lets a job die at its time limit, though ours can resume."""
    keys = {argument.partition("=")[0].lstrip("+") for argument in arguments}
    if "hydra/launcher=submitit_slurm" in arguments and "hydra.launcher.max_num_timeout" not in keys:
        return [f"hydra.launcher.max_num_timeout={REQUEUES_AFTER_TIME_OUT}"]
    return []


def cores_per_job(launcher: Mapping[str, Any]) -> int | None:
    """None where a job has the machine to itself."""
    if "n_jobs" in launcher:
        cores, jobs = joblib.cpu_count(), launcher["n_jobs"]
        return max(1, cores // (jobs if jobs > 0 else max(1, cores + 1 + jobs)))
    if "submitit_folder" in launcher:
        return launcher["cpus_per_task"] or int(os.environ.get("SLURM_CPUS_ON_NODE", 1))
    return None
