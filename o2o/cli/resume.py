"""`o2o resume`."""

import argparse
import contextlib
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from o2o.cli.calls import words_for
from o2o.cli.train import check, run_checked
from o2o.errors import O2OError
from o2o.runs.folder import RunFolder
from o2o.settings.compose import Composed, compose_from_python
from o2o.settings.files import CHOICES
from o2o.settings.request import Override, as_words, key_of

if TYPE_CHECKING:
    from o2o.data.lent import Arrays, Factory


@dataclass(frozen=True)
class StoredRun:
    path: Path
    started_in: Path  # the folder that its relative paths and its own modules are in
    name: str  # from there

    @classmethod
    def at(cls, run_dir: str | Path) -> Self:
        path = Path(run_dir).expanduser().absolute()
        if (path / "multirun.yaml").exists():
            raise O2OError(f"{run_dir} holds a sweep. Repeat its command, or go on with one of its jobs.")
        return cls(path, *_where_it_started(path, RunFolder(path).settings()["run_dir"]))

    def composed(self, words: Sequence[str]) -> Composed:
        """Its own settings, with these overrides."""
        for key in {*CHOICES, "run_dir"} & set(map(key_of, words)):
            raise O2OError(f"A run keeps its {key}. Start another with o2o train.")
        stored = ("--config-path", str(self.path), "--config-name", "config")
        composed = compose_from_python("train", [*stored, *words, *as_words([{"run_dir": self.name}])])
        moved = Path(composed.written["task"]["dataset"] or "")
        if "task.dataset" in composed.typed and moved.exists() and self.started_in != Path.cwd():
            composed.written["task"]["dataset"] = str(moved.absolute())
        return composed


def resume(
    run_dir: str | Path, *overrides: Override, data: "Arrays | None" = None, env: "Factory | None" = None
) -> dict[str, Any]:
    """`o2o resume` from Python. Returns the run's summary."""
    run = StoredRun.at(run_dir)
    with words_for(overrides, data, env) as words:
        composed = run.composed(words)
        with contextlib.chdir(run.started_in):
            return run_checked(check(composed), f"To go on: o2o resume {shlex.quote(str(run_dir))}")


def _where_it_started(path: Path, stored_name: str) -> tuple[Path, str]:
    whole, here = path.resolve(), Path.cwd()
    spellings = [path, whole]
    if path.is_relative_to(here):  # the shell remembers the links that led here
        spellings.append(Path(os.environ.get("PWD", here)) / path.relative_to(here))
    above = [folder for each in spellings for folder in Path(os.path.normpath(each)).parents]
    homes = [each.resolve() for each in (here, *above) if (each / stored_name).resolve() == whole]
    if Path(stored_name).is_absolute() or not homes:
        return here, str(path)
    # Where `runs` is a link, the folder that holds the link comes before the one that it leads into.
    return min(homes, key=lambda home: home / stored_name == whole), stored_name


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="o2o resume",
        description="Go on with a run, under its own settings. A larger online.steps extends it, and so does "
        "a larger offline.steps if it hasn't fine-tuned. It imports what its config.yaml names.",
    )
    parser.add_argument("run_dir", metavar="RUN_DIR")
    parser.add_argument("overrides", nargs="*", default=[], help="settings, as key=value")
    parsed = parser.parse_args(arguments)
    resume(parsed.run_dir, *parsed.overrides)
