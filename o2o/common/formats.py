"""Versions of what is stored. Old files are brought up to date as they are read, and left as they are."""

from collections.abc import Callable
from typing import Any

from o2o.errors import O2OError

Stored = dict[str, Any]


class Format:
    def __init__(self, *migrations: Callable[[Stored], None]) -> None:
        """The first migration leads from version 1 to 2, and so on."""
        self._migrations, self.version = migrations, len(migrations) + 1

    def stamped(self, contents: Stored) -> Stored:
        return {"format_version": self.version} | contents

    def migrate(self, stored: Stored, owner: object) -> Stored:
        """Changes `stored` to today's format, without its `format_version`, and returns it."""
        version = stored.pop("format_version")
        if version not in range(1, self.version + 1):
            raise O2OError(
                f"{owner} has format {version}, and this o2o reads up to {self.version}. Upgrade o2o."
            )
        try:
            for migration in self._migrations[version - 1 :]:
                migration(stored)
        except (AttributeError, KeyError, TypeError) as error:
            raise O2OError(f"{owner} lacks part of what format {version} holds: {error}") from error
        return stored
