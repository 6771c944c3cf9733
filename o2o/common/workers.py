"""Spreads physics over the cores, in processes that start on first use and never outlive their parent."""

import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, Self, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

Result = TypeVar("Result")

# SIGUSR2 is how Slurm, through submitit, announces a time-out or preemption.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]


def _serve_only(parent: int) -> None:
    for number in STOP_SIGNALS:  # they reach the whole process group, and the parent decides when to stop
        signal.signal(number, signal.SIG_IGN)

    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


class Workers:
    def __init__(self, count: int | None) -> None:
        self.count: int = count or cpu_count()
        self._pool: ProcessPoolExecutor | None = None

    def map(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> Iterator[Result]:
        """Results in the order of `jobs`."""
        if self.count == 1:
            yield from map(function, jobs)
            return
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                self.count, initializer=_serve_only, initargs=(os.getpid(),), env={"OMP_NUM_THREADS": "1"}
            )
        # Few jobs are in flight at a time, so `jobs` may be endless and a stop leaves none waiting.
        running: deque[Future[Result]] = deque()
        for job in jobs:
            running.append(self._pool.submit(function, job))
            if len(running) == 2 * self.count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None
