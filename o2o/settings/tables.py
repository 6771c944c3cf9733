"""A value that depends on another setting, written in a file as `by task.dataset: {pattern: value, ...}`.

It becomes a ${reference}, so it follows that setting wherever it is set, and is overridden like any value.
"""

import json
import re
from fnmatch import fnmatchcase
from typing import Any

from omegaconf import OmegaConf

from o2o.errors import O2OError

PREFIX, OTHERWISE = "by ", "else"


def is_table(value: Any) -> bool:
    return isinstance(value, dict) and any(str(key).startswith(PREFIX) for key in value)


def as_reference(table: dict[str, Any]) -> str:
    heading, rows = next(iter(table.items()))
    if len(table) > 1 or not isinstance(rows, dict) or list(rows)[-1:] != [OTHERWISE]:
        raise O2OError("a table is written as `by KEY: {pattern: value, ..., else: value}`.")
    subjects = ",".join(f"${{{key}}}" for key in heading.removeprefix(PREFIX).split())
    cells = ",".join(_cell(cell) for row in rows.items() for cell in row)
    return f"${{o2o.by:[{subjects}],{cells}}}"


def followed(key: str, value: Any) -> list[str]:
    """The settings that this one's table or ${references} look at."""
    references = re.findall(r"\$\{(\.*)([\w.]+)\}", str(value))
    return [".".join([*key.split(".")[: -len(dots)], path]) for dots, path in references]


def _cell(value: Any) -> str:
    return as_reference(value) if is_table(value) else json.dumps(value)


def _look_up(subjects: list[Any], *cells: Any) -> Any:
    """The value of the first row with a pattern that fits one of the subjects."""
    for patterns, value in zip(cells[::2], cells[1::2], strict=True):
        if any(fnmatchcase(_text(each), pattern) for each in subjects for pattern in _text(patterns).split()):
            return value
    return cells[-1]


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else json.dumps(value, default=str)).lower()


OmegaConf.register_new_resolver("o2o.by", _look_up, replace=True)
