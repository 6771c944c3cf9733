"""An agent's diagnostics over a maze, as a run stores them."""

from pathlib import Path
from typing import Any

import numpy as np

from o2o.common.files import atomic_write

FORMAT_VERSION = 1


class Maps:
    def __init__(self, run_dir: Path) -> None:
        self.folder = run_dir / "maps"

    def _path(self, step: int) -> Path:
        return self.folder / f"online-{step:010d}.npz"

    def paths(self) -> list[Path]:
        """In the order of their steps."""
        found = self.folder.iterdir() if self.folder.is_dir() else ()
        maps = [path for path in found if path.name.startswith("online-") and path.name.endswith(".npz")]
        return sorted(maps, key=lambda path: path.name)

    def wind_back(self, step: int) -> None:
        """Drops the maps that a run resumed at `step` will draw again, or never reach."""
        for path in self.paths():
            if path >= self._path(step):
                path.unlink()

    def write(self, step: int, arrays: dict[str, Any]) -> None:
        with atomic_write(self._path(step)) as file:
            np.savez_compressed(file, format_version=FORMAT_VERSION, step=step, **arrays)


def read_map(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        if (version := int(stored["format_version"])) != FORMAT_VERSION:
            raise ValueError(f"it has format {version}, and this o2o reads {FORMAT_VERSION}")
        return dict(stored)
