"""Atomic, versioned checkpoints that hold tensors and plain data only."""

import io
import pickle
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from o2o.errors import O2OError
from o2o.files import atomic_write

FORMAT_VERSION = 1
PRETRAINED = "pretrained.pt"


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    """A run just after a step, before that step's evaluation and metrics line."""

    phase: str
    step: int
    device: str
    task: dict[str, Any]
    dataset_fingerprint: str
    architecture: dict[str, Any]
    pretraining: dict[str, Any] | None  # where an online run's starting point came from
    agent: dict[str, Tensor]
    phase_state: dict[str, Any]
    metrics: list[dict[str, Any]]
    seconds: dict[str, float]


class DamagedCheckpoint(O2OError):
    pass


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with zipfile.ZipFile(path) as archive:  # torch.load doesn't verify the checksums that it stores
            if archive.testzip() is not None:
                raise zipfile.BadZipFile
        fields = torch.load(path, map_location="cpu", weights_only=True)
        version = fields.pop("format_version")
        if version != FORMAT_VERSION:
            raise O2OError(f"{path} has format {version}, and this o2o reads {FORMAT_VERSION}. Upgrade o2o.")
        return Checkpoint(**fields)
    except pickle.UnpicklingError as error:
        raise DamagedCheckpoint(
            f"{path} holds more than tensors and plain data, and was not opened."
        ) from error
    except (
        AttributeError,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
    ) as error:
        raise DamagedCheckpoint(f"{path} is damaged.") from error


class Checkpoints:
    def __init__(self, run_dir: Path) -> None:
        self.folder = run_dir / "checkpoints"

    def _oldest_first(self) -> list[Path]:
        patterns = ("offline-*.pt", PRETRAINED, "online-*.pt")
        return [path for pattern in patterns for path in sorted(self.folder.glob(pattern))]

    def newest(self) -> Checkpoint | None:
        """The latest one that is whole."""
        for path in reversed(self._oldest_first()):
            try:
                return read_checkpoint(path)
            except DamagedCheckpoint as error:
                print(f"{error} Passing over it.", file=sys.stderr)
        return None

    def pretrained(self) -> Checkpoint:
        if not (self.folder / PRETRAINED).is_file():
            raise O2OError(
                f"{self.folder.parent} has no finished pretraining: {PRETRAINED} is not in {self.folder}."
            )
        return read_checkpoint(self.folder / PRETRAINED)

    def save(self, checkpoint: Checkpoint, *, keep: int, pretrained: bool = False) -> None:
        """Writes it, then drops all but the newest `keep`. The pretrained one is always kept."""
        path = self.folder / (PRETRAINED if pretrained else f"{checkpoint.phase}-{checkpoint.step:010d}.pt")
        buffer = io.BytesIO()  # straight to a file, torch would hide a full disk behind an error of its own
        torch.save({"format_version": FORMAT_VERSION, **vars(checkpoint)}, buffer)
        with atomic_write(path) as file:
            file.write(buffer.getbuffer())
        existing = self._oldest_first()
        for old in existing[: existing.index(path) + 1][:-keep]:
            if old.name != PRETRAINED:
                old.unlink()
