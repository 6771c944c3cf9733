"""Turns stop signals into a request that the training loop honours between steps."""

import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any, Self

from o2o.workers import STOP_SIGNALS


class Interrupted(BaseException):
    """The run stopped on a signal, with its work saved. Like Ctrl-C, it ends a whole sweep."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(signal_number, message)
        self.signal_number, self.message = signal_number, message


class StopRequest:
    def __init__(self) -> None:
        self.signal_number: int | None = None
        self._previous: dict[int, Callable[[int, FrameType | None], Any] | int | None] = {}

    def _note(self, number: int, _: FrameType | None) -> None:
        self.signal_number = number

    def leave_to_scheduler(self) -> bool:
        """Under submitit, whose handler requeues the job and exits, or returns to say that it goes on."""
        handler = self._previous.get(self.signal_number or 0)
        if not callable(handler) or not str(getattr(handler, "__module__", "")).startswith("submitit"):
            return False
        number, self.signal_number = self.signal_number, None
        handler(number or 0, None)
        return True

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._previous = {number: signal.signal(number, self._note) for number in STOP_SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
