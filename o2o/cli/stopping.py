"""Stops every job of a sweep that runs in other processes, whichever of them gets the signal.

The word goes through a file, which reaches a cluster's nodes and the jobs that have yet to start.
"""

import _thread
import os
import signal
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from o2o.common.files import write_text
from o2o.common.workers import STOP_SIGNALS
from o2o.training.interrupts import Interrupted, handling, interrupt, shielding_children

SECONDS_BETWEEN_LOOKS = 0.2


class JobStopped(Exception):
    """To Hydra, a failed job. On anything graver, joblib would kill the others before they have saved."""


class SweepStop:
    def __init__(self, sweep: str, is_local: bool) -> None:
        """`is_local`: the jobs run in this process's children, and not under a scheduler."""
        self._file = Path(sweep, f".stop-{uuid.uuid4().hex[:8]}").absolute()
        self._is_local, self._launcher = is_local, os.getpid()

    def _ask(self, number: int, _: object = None) -> None:
        if not self._file.exists():
            write_text(self._file, str(int(number)))

    def _is_orphan(self) -> bool:
        return self._is_local and self._launcher not in (os.getpid(), os.getppid())

    def _asked(self) -> int | None:
        with suppress(OSError):
            return int(self._file.read_text())
        return signal.SIGTERM if self._is_orphan() else None

    @contextmanager
    def launching(self) -> Iterator[None]:
        """Waits for local jobs to save. A scheduler's may be queued for hours, so it leaves them the file."""
        try:
            with ExitStack() as stack:
                if self._is_local:
                    stack.enter_context(handling(STOP_SIGNALS, self._ask))
                    stack.enter_context(shielding_children())
                yield
        except Interrupted as stop:
            self._ask(stop.signal_number)
        except Exception:
            if not self._asked():
                raise
        if number := self._asked():
            if self._is_local:
                self._file.unlink()
            raise Interrupted(number, "Stopped the sweep. To resume it, repeat the command.")

    @contextmanager
    def job(self) -> Iterator[None]:
        numbers = STOP_SIGNALS if self._is_local else [signal.SIGINT]  # the rest are the scheduler's
        if self._is_local:  # for the time between jobs
            for number in numbers:
                signal.signal(number, self._ask)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, numbers)
        done = threading.Event()

        def watch() -> None:
            while not done.wait(SECONDS_BETWEEN_LOOKS):
                if asked := self._asked():
                    _thread.interrupt_main(signal.Signals(asked if asked in numbers else signal.SIGINT))
                    break

        try:
            if self._asked():
                raise JobStopped
            with handling(numbers, interrupt):
                threading.Thread(target=watch, daemon=True).start()
                yield
        except Interrupted as stop:
            self._ask(stop.signal_number)
            with suppress(BrokenPipeError):
                print(stop.message, end="\n" * bool(stop.message), file=sys.stderr, flush=True)
            raise JobStopped from None
        finally:
            done.set()
            if self._is_orphan():
                os._exit(1)  # nobody is left to end this worker
