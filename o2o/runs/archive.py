"""Reads run folders inside a zip, without extracting it."""

import lzma
import zipfile
import zlib
from pathlib import Path
from typing import cast

from o2o.errors import O2OError

# RuntimeError is what zipfile raises for a password, or a compression that it doesn't know.
UNREADABLE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError)


class _Member(zipfile.Path):
    def __str__(self) -> str:
        return super().__str__().rstrip("/")  # as a Path spells a folder


def readable(path: Path) -> Path:
    """`path` itself, unless it is a zip or leads into one: then a stand-in that can only be read."""
    zips = (each for each in (path, *path.parents) if each.suffix.lower() == ".zip" and each.is_file())
    if (file := next(zips, None)) is None:
        return path
    try:
        archive = zipfile.ZipFile(file)
        if damaged := archive.testzip():
            raise zipfile.BadZipFile(f"{damaged} is damaged")
    except UNREADABLE as error:
        raise O2OError(f"{file} can't be read as a zip: {str(error).rstrip('.')}.") from error
    inside = path.relative_to(file)
    return cast(Path, _Member(archive) / inside.as_posix() if inside.parts else _Member(archive))
