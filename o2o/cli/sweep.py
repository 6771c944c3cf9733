"""Where the jobs of a multirun live. Folders are named by overrides, so running a sweep again resumes it."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

LONGEST_NAME = 120


def sweep_folder(run_dir: object) -> str:
    return "sweeps" if run_dir is None else str(Path(str(run_dir)).expanduser())


def job_folder(overrides: Sequence[str]) -> str:
    exact = ",".join(sorted(override for override in overrides if not override.startswith("run_dir=")))
    safe = re.sub(r"[^\w=,.+-]", "_", exact)[:LONGEST_NAME]
    if safe == exact:
        return safe or "default"
    return f"{safe}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"
