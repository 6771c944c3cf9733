"""Atomic, versioned checkpoints that hold tensors and plain data only."""

import io
import pickle
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import xxhash
from torch import Tensor

from o2o.common.files import atomic_write
from o2o.errors import O2OError, some_of
from o2o.runs.migrations import CHECKPOINT

PRETRAINED, ROUND = "pretrained.pt", "round-"
DIGEST_BYTES = 16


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
    policy: dict[str, Any] | None  # how to rebuild the module that acts, if that can be said without code
    phase_state: dict[str, Any]
    metrics: list[dict[str, Any]]
    seconds: dict[str, float]


class DamagedCheckpoint(O2OError):
    pass


def write_sealed(path: Path, contents: dict[str, Any]) -> None:
    """`torch.save`, with a digest of the whole file as its zip comment. `torch.load` still opens it."""
    buffer = io.BytesIO()  # straight to a file, torch would hide a full disk behind an error of its own
    torch.save(contents, buffer)
    body = buffer.getbuffer()
    body[-2:] = DIGEST_BYTES.to_bytes(2, "little")  # a zip file ends with the length of its comment
    with atomic_write(path) as file:
        file.write(body)
        file.write(xxhash.xxh3_64_hexdigest(body).encode())


def read_checkpoint(path: Path) -> Checkpoint:
    data = path.read_bytes()
    if xxhash.xxh3_64_hexdigest(memoryview(data)[:-DIGEST_BYTES]).encode() != data[-DIGEST_BYTES:]:
        raise DamagedCheckpoint(f"{path} is damaged.")
    try:
        fields = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise DamagedCheckpoint(
            f"{path} holds more than tensors and plain data, and was not opened."
        ) from error
    return Checkpoint(**CHECKPOINT.migrate(fields, path))


def _plain_name(name: str) -> str:
    return re.sub(r"-0+(?=\d)", "-", name.removesuffix(".pt"))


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

    def kept(self) -> dict[str, Path]:
        """By the names that users choose them with, such as `online-2000`, from the oldest on."""
        return {re.sub(f".*-{ROUND}", ROUND, _plain_name(path.name)): path for path in self._oldest_first()}

    def named(self, name: str) -> Checkpoint:
        kept, wanted = self.kept(), _plain_name(name)
        for own, path in kept.items():
            if wanted in (own, _plain_name(path.name), _plain_name(path.name).removesuffix(f"-{own}")):
                return read_checkpoint(path)
        if wanted == "pretrained":
            return self.pretrained()
        if wanted.startswith("offline-") and "pretrained" in kept:
            last = self.pretrained()
            if wanted == f"offline-{last.step}":
                return last
        if not kept:
            raise O2OError(f"{self.folder.parent} has no checkpoint to load.")
        raise O2OError(
            f"{self.folder.parent} keeps no checkpoint {name}. Choose from latest, {some_of(kept, 50)}. "
            "A run keeps more with a larger checkpoint.keep."
        )

    def has_fine_tuned(self) -> bool:
        return any(path != self._path("online", 0) for path in self.folder.glob("online-*.pt"))

    def reopen_pretraining(self) -> None:
        """Makes a finished pretraining a step on the way to a longer one."""
        self._path("online", 0).unlink(missing_ok=True)
        if (self.folder / PRETRAINED).exists():
            (self.folder / PRETRAINED).replace(self._path("offline", self.pretrained().step))

    def _path(self, phase: str, step: int) -> Path:
        return self.folder / f"{phase}-{step:010d}.pt"

    def drop_after(self, step: int) -> None:
        for path in self.folder.glob("online-*.pt"):
            if path > self._path("online", step):
                path.unlink()

    def save(
        self, checkpoint: Checkpoint, *, keep: int, pretrained: bool = False, ends_round: int | None = None
    ) -> None:
        """Writes it, then drops all but the newest `keep`. The pretrained one and each round's stay."""
        path = self.folder / PRETRAINED if pretrained else self._path(checkpoint.phase, checkpoint.step)
        if ends_round is not None:
            path = path.with_stem(f"{path.stem}-{ROUND}{ends_round}")
        write_sealed(path, CHECKPOINT.stamped(vars(checkpoint)))
        existing = self._oldest_first()
        for old in existing[: existing.index(path) + 1][:-keep]:
            if old.name != PRETRAINED and ROUND not in old.name:
                old.unlink()
