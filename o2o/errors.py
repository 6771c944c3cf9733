"""The error that users see as one line, and the words that its messages share."""

import difflib
from collections.abc import Collection
from typing import Annotated, Any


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


def check_number(name: str, value: object, *, allow_infinite: bool = False, **bounds: Any) -> None:
    """For a user's own agent. The bounds are `at_least`, `above`, `at_most` and `below`."""
    from o2o.validation import Field, Number, NumberOrInfinite, check  # late, since that imports this

    words = {"at_least": "ge", "above": "gt", "at_most": "le", "below": "lt"}
    limits = Field(**{words[word]: bound for word, bound in bounds.items()})
    check(name, value, Annotated[NumberOrInfinite if allow_infinite else Number, limits])
