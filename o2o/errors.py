"""The error that users see as one line, and the range checks that raise it."""

import difflib
import math
from collections.abc import Collection, Sequence
from numbers import Integral, Real


class O2OError(Exception):
    """A problem that the user can fix; the command line prints it without a traceback."""


class Diverged(O2OError):
    """Training met a number that is not finite. Unlike other errors, that is a result of the run."""


def one_line(error: Exception) -> str:
    return f"error: {' '.join(str(error).split())}"


def did_you_mean(name: str, known: Collection[str], likeness: float = 0.6) -> str:
    """A sentence naming the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=likeness)
    return f" Did you mean {nearest[0]}?" if nearest else ""


def some_of(names: Collection[str], most: int = 8) -> str:
    """A list that keeps a message short."""
    return ", ".join(list(names)[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def check_number(
    name: str,
    value: object,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    allow_infinite: bool = False,
) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or math.isnan(value):
        raise O2OError(f"{name} must be a number, got {value!r}.")
    number = float(value)
    if math.isinf(number) and not allow_infinite:
        raise O2OError(f"{name} must be finite, got {value}.")
    for words, bound, broken in (
        ("at least", at_least, at_least is not None and number < at_least),
        ("above", above, above is not None and number <= above),
        ("at most", at_most, at_most is not None and number > at_most),
        ("below", below, below is not None and number >= below),
    ):
        if broken:
            raise O2OError(f"{name} must be {words} {bound}, got {value}.")


def check_count(name: str, value: object, *, at_least: int = 1, at_most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise O2OError(f"{name} must be a whole number, got {value!r}.")
    check_number(name, value, at_least=at_least, at_most=at_most)


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        hint = did_you_mean(str(value), choices)
        raise O2OError(f"{name} must be one of {', '.join(choices)}, got {value!r}.{hint}")


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise O2OError(f"{name} must be true or false, got {value!r}.")
