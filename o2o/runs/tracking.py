"""An optional copy of the metrics in Weights & Biases. The run folder stays the source of truth."""

import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from o2o.files import write_text
from o2o.schema import WandbSettings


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
            config=config,
        )
        for phase in ("offline", "online"):
            self._run.define_metric(f"{phase}/*", step_metric=f"{phase}/step")

    def log(self, line: dict[str, Any]) -> None:
        if self._run is not None:
            with self._surviving_failure():
                self._run.log({f"{line['phase']}/{name}": line[name] for name in line if name != "phase"})

    def summarize(self, summary: dict[str, Any]) -> None:
        if self._run is not None:
            with self._surviving_failure():
                self._run.summary.update(summary)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._run is not None:
            with self._surviving_failure():
                self._run.finish(exit_code=int(error_type is not None))
