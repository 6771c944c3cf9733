"""How much more memory this process may take, so that what can't fit is refused before it is built."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import psutil

from o2o.errors import O2OError

OWN_CGROUPS, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 leaves empty: the limit's file, the usage's, and the statistics' prefix.
CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}

Room = tuple[int, str]  # bytes, and what limits them


def _under_ulimits() -> Iterator[Room]:
    if psutil.LINUX:  # other systems don't enforce them
        process = psutil.Process()
        used = process.memory_info()
        for flag, kind, taken in (("-v", psutil.RLIMIT_AS, used.vms), ("-d", psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - taken, f"is left under ulimit {flag}"


def _under_cgroups() -> Iterator[Room]:
    """Any ancestor may hold the limit: a Slurm job's is above its steps, and a container's is the root."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, path = line.split(":", 2)
        for controller in CGROUP_FILES.keys() & controllers.split(","):
            (limit, usage, prefix), own = CGROUP_FILES[controller], Path(path.lstrip("/"))
            for folder in (CGROUPS / controller / each for each in (own, *own.parents)):
                with contextlib.suppress(OSError, ValueError):  # not mounted, or `max`
                    room = int((folder / limit).read_text()) - int((folder / usage).read_text())
                    yield room + _cached_files(folder, prefix), "is left under this process's cgroup limit"


def _cached_files(cgroup: Path, prefix: str) -> int:
    """They count as used, but give way."""
    with contextlib.suppress(OSError):
        counts = dict(line.split() for line in (cgroup / "memory.stat").read_text().splitlines())
        return sum(int(counts.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return 0


def check_fits(what: str, needed: int, remedy: str = "") -> None:
    """`needed` is a lower bound, in bytes."""
    free = psutil.virtual_memory().available
    room, limit = min([(free, "is free"), *_under_ulimits(), *_under_cgroups()])
    if needed > room:
        amounts = f"{needed / 1e9:,.1f} GB of memory, and {max(room, 0) / 1e9:.1f} GB {limit}"
        raise O2OError(f"{what} needs at least {amounts}. {remedy}".strip())
