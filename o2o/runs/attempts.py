"""What a run's folder tells of the process that works on it: whether it lives, and why it failed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import filelock
import xxhash

from o2o.common.files import write_text
from o2o.common.formats import Format
from o2o.errors import O2OError

LOCK, FILE, FAILURE = ".lock", "failure.json", Format()
SECONDS_FOR_A_LOOK = 0.5  # whoever takes a lock waits this long, in case `is_held` is looking at it


def is_held(lock: Path) -> bool:
    """Writes nothing, and can't take a lock from its holder. The system frees that of a killed process."""
    import fcntl  # late, so that a system without it can still train

    if not (isinstance(lock, Path) and lock.exists()):  # else it is in a zip
        return False
    with suppress(FileNotFoundError), lock.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def remove_if_unused(folder: Path) -> None:
    """That of a job that ended before it had anything to keep."""
    with suppress(OSError):  # which filelock's Timeout is too
        if {path.name for path in folder.iterdir()} <= {LOCK}:
            with filelock.FileLock(folder / LOCK, timeout=0):
                (folder / LOCK).unlink()
                folder.rmdir()


def _progress(run_dir: Path) -> str:
    metrics = run_dir / "metrics.jsonl"
    return xxhash.xxh3_64_hexdigest(metrics.read_bytes() if metrics.is_file() else b"")


@dataclass(frozen=True)
class Failure:
    cause: str  # in one line
    progress: str  # a digest of the run's metrics at the time

    @classmethod
    def of(cls, error: Exception, run_dir: Path) -> Self | None:
        """None for output that nobody reads any more, which is a stop."""
        kind = "" if isinstance(error, O2OError) else f"{type(error).__name__}: "
        cause = " ".join(f"{kind}{error}".split()).removesuffix(":")
        return None if isinstance(error, BrokenPipeError) else cls(cause, _progress(run_dir))

    @classmethod
    def noted_in(cls, run_dir: Path) -> Self | None:
        path = run_dir / FILE
        return cls(**FAILURE.migrate(json.loads(path.read_bytes()), path)) if path.exists() else None

    def still_holds(self, run_dir: Path) -> bool:
        """Until the run gets further, by whatever command."""
        return self.progress == _progress(run_dir)


@contextmanager
def noting_failure(run_dir: Path) -> Iterator[None]:
    """A command that is refused before it rewrites config.yaml is no failure of the run that is there."""

    def written() -> tuple[int, int] | None:
        config = run_dir / "config.yaml"
        return (config.stat().st_ino, config.stat().st_mtime_ns) if config.is_file() else None

    before, failure = written(), None
    try:
        yield
    except Exception as error:
        failure = Failure.of(error, run_dir)
        raise
    finally:
        with suppress(OSError):  # a full disk may be the very cause
            if written() != before:
                (run_dir / FILE).unlink(missing_ok=True)
                if failure:
                    write_text(run_dir / FILE, json.dumps(FAILURE.stamped(asdict(failure))) + "\n")
