"""A sweep's record of the jobs that were asked for, including those that have no folder yet."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import filelock

from o2o.common.files import write_text
from o2o.common.formats import Format
from o2o.errors import O2OError
from o2o.runs.attempts import SECONDS_FOR_A_LOOK, Failure, is_held, remove_if_unused

FILE, PLAN = ".plan.json", Format()


@dataclass(frozen=True, kw_only=True)
class Entry:
    overrides: list[str]
    steps: dict[str, int]  # by phase
    failure: Failure | None = None


class Plan:
    """A job goes by its folder's path within the sweep's."""

    def __init__(self, sweep: Path) -> None:
        self._sweep, self._file = sweep, sweep / FILE

    def entries(self) -> dict[str, Entry]:
        if not self._file.exists():
            return {}
        try:
            jobs = PLAN.migrate(json.loads(self._file.read_bytes()), self._file)["jobs"]
            return {
                name: Entry(**job | {"failure": job["failure"] and Failure(**job["failure"])})
                for name, job in jobs.items()
            }
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise O2OError(f"{self._file} is damaged. Delete it: no result depends on it.") from error

    def add(self, entries: Mapping[str, Entry]) -> None:
        """Several commands may sweep into one folder. A job that is asked for again starts a clean record."""
        self._sweep.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(self._sweep / ".plan.lock"):
            if (known := self.entries()) == known | dict(entries):
                return
            jobs = {name: asdict(entry) for name, entry in (known | dict(entries)).items()}
            write_text(self._file, json.dumps(PLAN.stamped({"jobs": jobs}), indent=1) + "\n")

    def _mark(self, name: str) -> Path:
        return self._sweep / f".job-{hashlib.sha256(name.encode()).hexdigest()[:16]}"

    def is_running(self, name: str) -> bool:
        return is_held(self._mark(name))

    def was_killed(self, name: str) -> bool:
        """For a job that isn't running. Any other end takes its mark away."""
        return self._mark(name).exists()

    @contextmanager
    def running(self, name: str, entry: Entry) -> Iterator[None]:
        """From before a job has its data, and so before it locks its folder."""
        self.add({name: entry})  # an optimising sweeper's jobs are known no sooner
        with ExitStack() as stack:
            with suppress(filelock.Timeout):  # the run's own lock deals with two processes at one job
                stack.enter_context(filelock.FileLock(self._mark(name), timeout=SECONDS_FOR_A_LOOK))
                stack.callback(self._mark(name).unlink, missing_ok=True)
            try:
                yield
            except Exception as error:
                if failure := Failure.of(error, self._sweep / name):
                    with suppress(OSError):
                        self.add({name: replace(entry, failure=failure)})
                raise
            finally:
                remove_if_unused(self._sweep / name)
