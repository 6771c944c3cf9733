"""A run's settings, metrics and summary on disk."""

import itertools
import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import filelock
import yaml

from o2o.common.files import atomic_write, remove_partial, write_text
from o2o.common.nested import Nested, first_difference, flatten, is_under
from o2o.errors import O2OError
from o2o.runs.attempts import LOCK, SECONDS_FOR_A_LOOK
from o2o.runs.code import Code, Version
from o2o.runs.metrics import Line, read_metrics
from o2o.runs.origin import Origin, Pretraining
from o2o.runs.rounds import Round, Rounds
from o2o.settings.departures import without_copies
from o2o.settings.files import with_base
from o2o.settings.migrations import SETTINGS

# These say where a run is computed and how often it is looked at, so a resumed run may set them anew.
# The dataset's content and the kind of device are compared with the checkpoint's.
FREE_SETTINGS = (
    *("run_dir", "workers", "checkpoint", "wandb", "tensorboard", "report", "task.dataset", "task.accept"),
    *("device", "threads", "cuda_graph", "compile", "log.every", "eval.every"),
    *("eval.early_every", "eval.early_steps", "rounds", "ignore_edits", "preset.published"),
)
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _WithoutAnchors(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _read_summary(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise O2OError(f"{path} is damaged; delete it and resume the run to write it anew.") from error


def _binding(settings: Nested, is_read: Callable[[str], bool], free: Collection[str]) -> dict[str, Any]:
    values = flatten(without_copies(settings))
    return {key: value for key, value in values.items() if is_read(key) and not is_under(key, free)}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._config, self._metrics = path / "config.yaml", path / "metrics.jsonl"
        self._summary, self._divergence = path / "summary.json", path / "diverged.txt"

    def _stored(self) -> Nested:
        if not self._config.is_file():
            raise O2OError(f"{self.path} is not a run folder: it has no config.yaml.")
        try:
            stored = yaml.load(self._config.read_bytes(), LOADER)
        except yaml.YAMLError as error:
            raise O2OError(f"{self._config} is not valid YAML: {error}") from error
        if not isinstance(stored, dict) or "format_version" not in stored:
            raise O2OError(f"{self.path} is not a run folder: its config.yaml was not written by o2o.")
        return with_base(SETTINGS.migrate(stored, self.path))

    def settings(self) -> Nested:
        return {key: value for key, value in self._stored().items() if key != "origin"}

    def exists(self) -> bool:
        return self._config.is_file()

    def accepted(self) -> list[str]:
        """The data checks that the run here was started with, if there is one."""
        return self.settings()["task"]["accept"] if self.exists() else []

    def rounds(self) -> list[Round]:
        has_any = (files := Rounds(self.path)).folder.is_dir() and self.exists()
        return files.within(self.settings()["online"]["steps"]) if has_any else []

    def origin(self) -> Origin:
        """Before format 4 none was recorded, and a run has what can still be told from its own files."""
        settings = self._stored()
        stored = settings.pop("origin")
        facts = stored["pretraining"] or (self.summary() or {}).get("pretraining")
        pretraining = Pretraining(**facts) if facts else None
        if "overrides" not in stored:
            return Origin.of(settings, pretraining)
        code = {part: Version(**version) for part, version in stored["code"].items()}
        return Origin(**stored | {"pretraining": pretraining, "code": code})

    def has_finished(self) -> bool:
        return self._summary.is_file()

    def summary(self) -> dict[str, Any] | None:
        """None until the run has finished."""
        return _read_summary(self._summary) if self.has_finished() else None

    def summary_at(self, online_steps: int) -> dict[str, Any] | None:
        """If the run had finished there, and has been taken further since."""
        path = self.path / f"summary-{online_steps}.json"
        return _read_summary(path) if path.is_file() else None

    def summary_before_extension(self, settings: Nested) -> dict[str, Any] | None:
        """Of a run that had finished within the steps of `settings`, and has been taken past them since."""
        if not self.exists():
            return None
        stored = self.settings()
        for phase, prefix in (("offline", "summary-offline-"), ("online", "summary-")):
            if (wanted := settings[phase]["steps"]) < stored[phase]["steps"]:
                if (exact := self.path / f"{prefix}{wanted}.json").is_file():
                    return _read_summary(exact)
                ends = (path.stem.removeprefix(prefix) for path in self.path.glob(f"{prefix}*.json"))
                return self.summary() if any(end.isdigit() and int(end) < wanted for end in ends) else None
        return None

    def metrics(self) -> list[Line]:
        return read_metrics(self._metrics, finished=self._summary.exists())

    def has_diverged(self) -> bool:
        return self._divergence.exists()

    def check_accepts(self, settings: Nested, is_read: Callable[[str], bool]) -> None:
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
        is_past = self.summary_before_extension(settings) is not None
        free = (*FREE_SETTINGS, "offline.steps", "online.steps") if is_past else FREE_SETTINGS
        stored, wanted = (_binding(each, is_read, free) for each in (self.settings(), settings))
        if not is_past and (not self.has_finished() or wanted["online.steps"] > stored["online.steps"]):
            stored["online.steps"] = wanted["online.steps"]
        if not is_past and 0 < stored["offline.steps"] < wanted["offline.steps"]:
            stored["offline.steps"] = wanted["offline.steps"]  # the checkpoints say whether it may
        if difference := first_difference(stored, wanted):
            raise O2OError(f"{self.path} holds a run with {difference}. Match it, or choose another run_dir.")

    def is_seed_of(self, settings: Nested, is_read: Callable[[str], bool]) -> bool:
        """Whether a report would average it with a run of `settings`, once both have come equally far."""
        free = {*FREE_SETTINGS, "seed", "init_from", "online.steps"} - {"task.dataset"}
        return not first_difference(*(_binding(each, is_read, free) for each in (self.settings(), settings)))

    @contextmanager
    def locked(self, wait: bool = False) -> Iterator[None]:
        """The system releases the lock when the process ends, however it ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / LOCK)
        try:
            lock.acquire(timeout=-1 if wait else SECONDS_FOR_A_LOOK)
        except filelock.Timeout as error:
            raise O2OError(f"Another process is using {self.path}.") from error
        try:
            yield
        finally:
            lock.release()

    def begin(self, settings: Nested, origin: Origin, metrics: list[dict[str, Any]]) -> None:
        """Winds the folder back to a checkpoint's metrics, so that no line is doubled or missing."""
        for folder in (self.path, self.path / "checkpoints", self.path / "maps"):
            remove_partial(folder)
        self._keep_lines_past(len(metrics) + self._summary.exists())  # a summary stands for the last line
        self._divergence.unlink(missing_ok=True)
        if self._summary.exists():  # the run is being extended
            offline, online = (self.settings()[phase]["steps"] for phase in ("offline", "online"))
            name = online if offline == settings["offline"]["steps"] else f"offline-{offline}"
            self._summary.replace(self.path / f"summary-{name}.json")
        if (self.path / "policy.json").exists():
            print("The exported policy stays as it is. Export it again when the run has finished.")
        self._write_config(settings, origin)
        write_text(self._metrics, "".join(json.dumps(line) + "\n" for line in metrics))

    def _write_config(self, settings: Nested, origin: Origin) -> None:
        stored = SETTINGS.stamped(settings | {"origin": asdict(origin)})
        write_text(self._config, yaml.dump(stored, Dumper=_WithoutAnchors, sort_keys=False))

    def note_ignored_edits(self, code: Code) -> None:
        """For a finished run, which keeps the versions that made it."""
        origin = self.origin()
        joined = {part: then.joined(code.get(part, then)) for part, then in origin.code.items()}
        if joined != origin.code:
            self._write_config(self.settings(), replace(origin, code=joined))

    def _keep_lines_past(self, count: int) -> None:
        written = self._metrics.read_bytes() if self._metrics.exists() else b""
        if len(written.splitlines()) > count:
            names = (self.path / f"metrics-{number}.jsonl" for number in itertools.count(1))
            kept = next(path for path in names if not path.exists() or path.read_bytes() == written)
            with atomic_write(kept) as file:
                file.write(written)
            print(
                f"No checkpoint holds the latest steps, so they are taken again. Their metrics are in {kept}."
            )

    def append_metrics(self, line: dict[str, Any]) -> None:
        with self._metrics.open("a") as file:
            file.write(json.dumps(line) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def note_divergence(self, cause: str) -> None:
        write_text(self._divergence, f"{cause}\n")

    def finish(self, summary: dict[str, Any]) -> None:
        write_text(self._summary, json.dumps(SETTINGS.stamped(summary), indent=2) + "\n")
