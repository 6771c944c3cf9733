"""The rounds of fine-tuning that a run has been given, each with its own copy of its episodes."""

import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from o2o.common.files import atomic_write, remove_partial, write_text
from o2o.common.formats import Format
from o2o.errors import O2OError

ROUND = Format()


@dataclass(frozen=True, kw_only=True)
class Round:
    """Each recorded transition is one online step, and the round's updates are spread over those."""

    number: int  # from 1
    source: str  # as the user named it; nothing reads it again
    start: int  # the online steps before it
    transitions: int
    episodes: int
    updates: int
    mean_return: float  # untransformed
    success: float | None  # the share of its episodes, where that can be told
    success_from: str | None  # what told it
    overrides: list[str]
    fingerprint: str

    @property
    def end(self) -> int:
        return self.start + self.transitions

    def updates_by(self, step: int) -> int:
        return (step - self.start) * self.updates // self.transitions


class Rounds:
    def __init__(self, run_dir: Path) -> None:
        self.folder = run_dir / "rounds"

    def _path(self, number: int, suffix: str) -> Path:
        return self.folder / f"round-{number}{suffix}"

    def within(self, steps: int) -> list[Round]:
        """A round counts once the run's online.steps covers it, so a kill while it is added leaves none."""
        rounds: list[Round] = []
        while (path := self._path(len(rounds) + 1, ".json")).is_file():
            try:
                rounds.append(Round(**ROUND.migrate(json.loads(path.read_bytes()), path)))
            except (AttributeError, KeyError, TypeError, ValueError) as error:
                raise O2OError(f"{path} is damaged.") from error
        return [each for each in rounds if each.start < steps]

    def arrays(self, round_: Round) -> dict[str, Any]:
        path = self._path(round_.number, ".npz")
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return ROUND.migrate(dict(stored), path)
        except (EOFError, KeyError, OSError, ValueError, zipfile.BadZipFile) as error:
            raise O2OError(f"{path}, which holds that round's episodes, is missing or damaged.") from error

    def add(self, round_: Round, arrays: dict[str, Any]) -> None:
        with atomic_write(self._path(round_.number, ".npz")) as file:
            np.savez_compressed(file, **ROUND.stamped(arrays))
        facts = json.dumps(ROUND.stamped(asdict(round_)), indent=2)
        write_text(self._path(round_.number, ".json"), f"{facts}\n")

    def drop_after(self, count: int) -> None:
        """What a killed command had begun to add."""
        remove_partial(self.folder)
        for suffix in (".json", ".npz"):
            self._path(count + 1, suffix).unlink(missing_ok=True)
