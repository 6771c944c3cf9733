"""An optional copy of the metrics in Weights & Biases. The run folder stays the source of truth."""

import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from o2o.common.files import write_text
from o2o.schema import WandbSettings

# By default wandb also sends the host's name, the command line, the console, git's remote and much else.
NOTHING_OF_THE_MACHINE: dict[str, Any] = {
    "host": "",
    "console": "off",
    "save_code": False,
    "x_save_requirements": False,
    **dict.fromkeys(("disable_git", "disable_code", "disable_job_creation", "sagemaker_disable"), True),
    **dict.fromkeys(("x_disable_meta", "x_disable_stats", "x_disable_machine_info"), True),
    **dict.fromkeys(("git_remote_url", "git_commit"), ""),
}


def _without_paths(value: Any) -> Any:
    """Of an absolute path, only its last name."""
    if isinstance(value, dict):
        return {key: _without_paths(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_without_paths, value))
    if not isinstance(value, str):
        return value
    return Path(value).name if Path(value).is_absolute() else re.sub(r"(?<![^\s'\"(=])/\S*/", "", value)


class Tracker:
    def __init__(self, settings: WandbSettings, run_dir: Path, config: dict[str, Any]) -> None:
        self._run: Any = None
        if settings.mode != "disabled":
            with self._surviving_failure():
                self._start(settings, run_dir, config)

    @contextmanager
    def _surviving_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            print(f"wandb failed, and training goes on without it: {error}", file=sys.stderr)
            self._run = None

    def _start(self, settings: WandbSettings, run_dir: Path, config: dict[str, Any]) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb  # slow to import, and most runs never need it

        id_file = run_dir / "wandb_id"  # one wandb run across resumes
        if not id_file.exists():
            write_text(id_file, uuid.uuid4().hex[:16])
        self._run = wandb.init(
            mode="online" if settings.mode == "online" else "offline",
            project=settings.project,
            entity=settings.entity,
            group=settings.group,
            name=run_dir.resolve().name,
            id=id_file.read_text(),
            resume="allow" if settings.mode == "online" else None,
            reinit="create_new",
            dir=run_dir,
            config=_without_paths(config),
            settings=wandb.Settings(**NOTHING_OF_THE_MACHINE),
        )
        self._earlier = [
            folder
            for folder in (run_dir / "wandb").glob(f"offline-run-*-{self._run.id}*")
            if not Path(self._run.dir).resolve().is_relative_to(folder.resolve())
        ]
        for phase in ("offline", "online"):
            self._run.define_metric(f"{phase}/*", step_metric=f"{phase}/step")

    def catch_up(self, lines: Sequence[dict[str, Any]], sent: int) -> None:
        """Only a server goes on with a run. Any other start gets the whole history, and replaces the last."""
        for line in lines[sent if self._run is not None and self._run.resumed else 0 :]:
            self.log(line)
        for folder in self._earlier if self._run is not None else ():
            shutil.rmtree(folder, ignore_errors=True)

    def log(self, line: dict[str, Any]) -> None:
        if self._run is not None:
            with self._surviving_failure():
                self._run.log({f"{line['phase']}/{name}": line[name] for name in line if name != "phase"})

    def summarize(self, summary: dict[str, Any]) -> None:
        if self._run is not None:
            with self._surviving_failure():
                self._run.summary.update(_without_paths(summary))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._run is not None:
            with self._surviving_failure():
                self._run.finish(exit_code=int(error_type is not None))
