"""A run's settings, metrics and summary on disk."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import yaml

from o2o.errors import O2OError
from o2o.files import PARTIAL_PREFIX, write_text
from o2o.training import migrations

FORMAT_VERSION = migrations.current_version(migrations.SETTINGS)
# These change neither training nor any recorded figure, so a resumed run may set them anew.
FREE_SETTINGS = ("run_dir", "workers", "checkpoint", "wandb", "report")


def flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def first_difference(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Names a setting that differs. The shortest key is the one that users type; longer ones copy it."""
    before, now = flatten(stored), flatten(wanted)
    differing = [key for key in now | before if before.get(key) != now.get(key)]
    if not differing:
        return None
    key = min(differing, key=lambda key: (not key.endswith(".name"), key.count(".")))
    return f"{key}={json.dumps(before.get(key))}, not {json.dumps(now.get(key))}"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._config, self._metrics = path / "config.yaml", path / "metrics.jsonl"
        self._summary, self.maps = path / "summary.json", path / "maps"

    def settings(self) -> dict[str, Any]:
        if not self._config.is_file():
            raise O2OError(f"{self.path} is not a run folder: it has no config.yaml.")
        try:
            settings = yaml.safe_load(self._config.read_bytes())
        except yaml.YAMLError as error:
            raise O2OError(f"{self._config} is not valid YAML: {error}") from error
        if not isinstance(settings, dict) or "format_version" not in settings:
            raise O2OError(f"{self.path} is not a run folder: its config.yaml was not written by o2o.")
        return migrations.migrate(settings, migrations.SETTINGS, self.path)

    def summary(self) -> dict[str, Any] | None:
        """None until the run has finished."""
        if not self._summary.is_file():
            return None
        try:
            return json.loads(self._summary.read_bytes())
        except ValueError as error:
            raise O2OError(
                f"{self._summary} is damaged; delete it and resume the run to write it anew."
            ) from error

    def check_accepts(self, settings: dict[str, Any]) -> None:
        """Refuses a folder that holds another run, or files that a run would overwrite."""
        if self.path.exists() and not self.path.is_dir():
            raise O2OError(f"run_dir={self.path} is a file.")
        if not self._config.exists():
            if (self.path / "multirun.yaml").exists():
                raise O2OError(f"{self.path} holds a sweep. Add -m to join it, or choose another run_dir.")
            for path in (self._metrics, self._summary, self.path / "checkpoints"):
                if path.exists():
                    raise O2OError(f"{path} exists without a config.yaml beside it. Choose another run_dir.")
            return
        stored = self.settings() | {key: settings[key] for key in FREE_SETTINGS}
        stored["task"]["dataset"] = settings["task"]["dataset"]  # its content is compared, once it is loaded
        if not self._summary.exists() or settings["online"]["steps"] > stored["online"]["steps"]:
            stored["online"]["steps"] = settings["online"]["steps"]
        if difference := first_difference(stored, settings):
            raise O2OError(f"{self.path} holds a run with {difference}. Match it, or choose another run_dir.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system releases the lock when the process ends, however it ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout as error:
            raise O2OError(f"Another process is using {self.path}.") from error
        try:
            yield
        finally:
            lock.release()

    def begin(self, settings: dict[str, Any], metrics: list[dict[str, Any]]) -> None:
        """Winds the folder back to a checkpoint's metrics, so that no line is doubled or missing."""
        for pattern in (f"{PARTIAL_PREFIX}*", f"checkpoints/{PARTIAL_PREFIX}*", f"maps/{PARTIAL_PREFIX}*"):
            for abandoned in self.path.glob(pattern):
                shutil.rmtree(abandoned)
        if self._summary.exists():  # the run is being extended
            self._summary.replace(self.path / f"summary-{self.settings()['online']['steps']}.json")
        write_text(
            self._config, yaml.safe_dump({"format_version": FORMAT_VERSION} | settings, sort_keys=False)
        )
        write_text(self._metrics, "".join(json.dumps(line) + "\n" for line in metrics))

    def append_metrics(self, line: dict[str, Any]) -> None:
        with self._metrics.open("a") as file:
            file.write(json.dumps(line) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def finish(self, summary: dict[str, Any]) -> None:
        write_text(self._summary, json.dumps({"format_version": FORMAT_VERSION} | summary, indent=2) + "\n")
