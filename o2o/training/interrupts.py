"""Turns stop signals into a request that the training loop honours between steps."""

import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any, Self

from o2o.common.workers import STOP_SIGNALS


class Interrupted(BaseException):
    """The run stopped on a signal, with its work saved. Like Ctrl-C, it ends a whole sweep."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(signal_number, message)
        self.signal_number, self.message = signal_number, message

    def __str__(self) -> str:
        return self.message


def interrupt(number: int, _: FrameType | None) -> None:
    """The handler for when there is nothing to save. A second signal doesn't cut the cleaning up short."""
    if not isinstance(sys.exception(), Interrupted):
        raise Interrupted(number, f"Stopped by {signal.Signals(number).name}.")


@contextmanager
def handling(numbers: Sequence[int], handler: Callable[[int, FrameType | None], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)


def shielding_children() -> AbstractContextManager[None]:
    """Ctrl-C reaches a pool's idle workers too, and if one of those dies, joblib kills the busy ones."""
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in (resource_tracker, loky_tracker):
        tracker.ensure_running()  # starting one later would unblock them
    return stop_signals_blocked()


@contextmanager
def stop_signals_blocked() -> Iterator[None]:
    """In the processes that start meanwhile."""
    done = threading.Event()
    threading.Thread(target=done.wait, daemon=True).start()  # receives them for this process
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
        done.set()


@contextmanager
def stopping_with_the_reader() -> Iterator[None]:
    """Output that nobody reads, as after `| head`, is a quiet stop. Any other broken pipe is an error."""
    try:
        try:
            yield
        finally:
            if sys.stdout is not None:
                sys.stdout.flush()
    except BrokenPipeError:
        outputs = select.poll()
        for descriptor in (1, 2):
            outputs.register(descriptor, select.POLLERR)
        if not (closed := outputs.poll(0)):
            raise
        for descriptor, _ in closed:  # or Python would complain when it flushes at exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        raise Interrupted(signal.SIGPIPE, "") from None


class StopRequest:
    def __init__(self) -> None:
        self._pending: list[int] = []  # Slurm follows the signal that asks for a requeue with SIGTERM
        self._previous: dict[int, Any] = {}

    def _note(self, number: int, _: FrameType | None) -> None:
        if number not in self._pending:
            self._pending.append(number)

    def _is_schedulers(self, number: int) -> bool:
        return str(getattr(self._previous.get(number), "__module__", "")).startswith("submitit")

    @property
    def signal_number(self) -> int | None:
        """The first that came, unless it is the scheduler's and another is the user's."""
        return min(self._pending, key=self._is_schedulers, default=None)

    def leave_to_scheduler(self) -> bool:
        """Under submitit, whose handler requeues the job and exits, or returns to say that it goes on."""
        if not all(map(self._is_schedulers, self._pending)):
            return False
        for number in self._pending[:]:  # one that comes meanwhile waits for the next checkpoint
            self._pending.remove(number)
            self._previous[number](number, None)
        return True

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._note) for number in STOP_SIGNALS}
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        for number in self._pending if error_type is not Interrupted else ():
            signal.raise_signal(number)  # too late for this run, but not for the rest of a sweep
