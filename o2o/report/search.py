"""Finds run folders, and says why one can't be read."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from o2o.errors import O2OError
from o2o.runs.archive import readable

DAMAGE = (O2OError, OSError, KeyError, IndexError, TypeError, ValueError, AttributeError)


def walk(folders: Sequence[Path], skipped: list[str]) -> list[tuple[Path, set[str]]]:
    """Each folder under `folders` that isn't hidden, once, with the names in it."""
    seen: set[Path] = set()
    return [each for folder in folders for each in _under(readable(folder), seen, skipped)]


def _under(folder: Path, seen: set[Path], skipped: list[str]) -> Iterator[tuple[Path, set[str]]]:
    if not folder.is_dir():
        raise O2OError(f"{folder} {'is not a folder' if folder.exists() else 'does not exist'}.")
    if (place := Path(str(folder)).resolve()) in seen:
        return
    seen.add(place)
    try:
        names = {entry.name for entry in folder.iterdir()}
        yield folder, names
        for name in sorted(names):
            if not name.startswith(".") and (folder / name).is_dir():
                yield from _under(folder / name, seen, skipped)
    except OSError as error:
        skipped.append(f"Left out {folder}: {error.strerror}.")


def holds_run(folder: Path, names: set[str]) -> bool:
    """And not the output of `o2o study`, or of another program."""
    if "config.yaml" not in names:
        return {"metrics.jsonl", "summary.json"} <= names
    return "metrics.jsonl" in names or b"format_version" in (folder / "config.yaml").read_bytes()


def describe_damage(error: Exception, folder: Path) -> str:
    if isinstance(error, O2OError | OSError):
        cause = " ".join(str(error).replace(f"{folder}{os.sep}", "its ").split())
        return cause.removeprefix(f"{folder} ").rstrip(".")
    return f"its files are damaged ({f'they lack {error}' if isinstance(error, KeyError) else error})"
