"""`o2o train`."""

import hashlib
import time
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode

from o2o.cli.config import Settings, compose, run_hydra
from o2o.cli.launchers import cores_per_job
from o2o.training.interrupts import Interrupted


def _run(settings: Settings, cores: int | None = None, sweep: Path | None = None) -> dict[str, Any]:
    # Imported late, so that help and misspellings don't wait for torch.
    from o2o.cli.build import build_experiment
    from o2o.training.run import run

    advice = "To resume, repeat the command"
    if settings["run_dir"] is None:
        # The digest keeps apart runs that are launched within one second.
        digest = hashlib.sha256(repr(settings).encode()).hexdigest()[:4]
        name = f"{settings['task']['name']}-{settings['algo']['name']}-seed{settings['seed']}"
        settings["run_dir"] = f"runs/{name}-{time.strftime('%Y%m%d-%H%M%S')}-{digest}"
        advice += f" with run_dir={settings['run_dir']}"
    try:
        return run(build_experiment(settings, cores, sweep))
    except Interrupted as stop:
        raise Interrupted(stop.signal_number, f"{stop.message} {advice}") from None


def train(*overrides: str) -> dict[str, Any]:
    """`o2o train` from Python. Returns the run's summary."""
    return _run(compose("train", overrides))


def _job(settings: Settings) -> float:
    hydra = HydraConfig.get()
    if hydra.mode != RunMode.MULTIRUN:
        return _run(settings)["final_score"]
    settings["run_dir"] = hydra.runtime.output_dir
    return _run(settings, cores_per_job(hydra.launcher), Path(hydra.sweep.dir))["final_score"]


def main(arguments: list[str]) -> None:
    run_hydra("train", "o2o train: pretrain, then fine-tune. With no overrides, the demo.", _job, arguments)
