"""Where the jobs of a multirun live. Folders are named by overrides, so running a sweep again resumes it."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

LONGEST_NAME = 120
# A run may be resumed with other values for these, so they name a folder only when they are swept.
RESUMABLE = re.compile(r"(run_dir|workers|report|online\.steps|checkpoint\.\w+|wandb\.\w+)=[^,(]*")


def unnamed_keys(arguments: Sequence[str]) -> list[str]:
    return [match[1] for argument in arguments if (match := RESUMABLE.fullmatch(argument))]


def sweep_folder(run_dir: object) -> str:
    return "sweeps" if run_dir is None else str(Path(str(run_dir)).expanduser())


def job_folder(overrides: Sequence[str], unnamed: Sequence[str]) -> str:
    """Such as `algo-calql+seed-0`: a name that needs no quoting when it is passed back as `init_from`."""
    named = sorted(word for word in overrides if word.partition("=")[0] not in ("run_dir", *unnamed))
    exact = "+".join(word.replace("=", "-", 1) for word in named)
    safe = re.sub(r"[^\w.+-]", "_", exact, flags=re.ASCII)[:LONGEST_NAME]
    if safe == exact:
        return safe or "default"
    return f"{safe}-{hashlib.sha256(exact.encode()).hexdigest()[:8]}"
