"""A progress bar on a terminal, and the same facts as occasional lines in a log file."""

import time
from typing import Self

from tqdm import tqdm

from o2o.tasks.task import Task

SECONDS_BETWEEN_LINES = 60


def readable(number: float) -> str:
    """A return may be of any size."""
    return f"{number:.3g}" if 0 < abs(number) < 10 and number != round(number, 1) else f"{number:.1f}"


def describe_score(task: Task, evaluation: dict[str, float]) -> str:
    """Success can stay level while a policy gets worse, so the return stands beside it."""
    beside = f" (return {readable(evaluation['eval/return'])})" if task.score_is != "return" else ""
    return f"score {readable(task.score(evaluation))}{beside}"


def describe_errors(evaluation: dict[str, float]) -> str:
    if "held_out/action_error" not in evaluation:
        return "nothing held out"
    action, value = (readable(evaluation[f"held_out/{name}_error"]) for name in ("action", "td"))
    return f"held-out action error {action}, TD error {value}"


class Progress:
    def __init__(self, phase: str, step: int, steps: int, score: str) -> None:
        self._phase, self._first, self._steps, self._score = phase, step, steps, score
        self._started = self._last_line = time.monotonic()
        self._bar = tqdm(
            desc=phase, initial=step, total=steps, unit="step", smoothing=0, leave=False, disable=None
        )
        self._bar.set_postfix_str(score)

    def advance(self, step: int) -> None:
        self._bar.update()
        if self._bar.disable and time.monotonic() - self._last_line > SECONDS_BETWEEN_LINES:
            self._print(step)

    def scored(self, step: int, score: str) -> None:
        self._score = score
        self._bar.set_postfix_str(score)
        self._print(step)

    def _print(self, step: int) -> None:
        self._last_line = time.monotonic()
        line = f"{self._phase:<7} {step:>{len(f'{self._steps:,}')},}/{self._steps:,}  {self._score}"
        if step > self._first:
            speed = (step - self._first) / (self._last_line - self._started)
            line += f"  {speed:.1f} steps/s  {tqdm.format_interval((self._steps - step) / speed)} left"
        with tqdm.external_write_mode():
            print(line, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()
