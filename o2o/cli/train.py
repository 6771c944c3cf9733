"""`o2o train`."""

import shlex
import sys
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from o2o.cli.config import Settings, compose, new_run_dir, run_hydra
from o2o.cli.launchers import cores_per_job, labelled_output
from o2o.cli.overrides import with_overrides
from o2o.cli.sweep_check import check_sweep
from o2o.errors import O2OError, check_flag
from o2o.training.interrupts import Interrupted


def _run(settings: Settings, cores: int | None = None, sweep: Path | None = None) -> dict[str, Any]:
    # Imported late, so that help and misspellings don't wait for torch.
    from o2o.cli.build import build_experiment
    from o2o.training.run import run

    advice = "To resume, repeat the command"
    if settings["run_dir"] is None:
        name = f"{settings['task']['name']}-{settings['algo']['name']}-seed{settings['seed']}"
        settings["run_dir"] = new_run_dir(name, settings)
        advice += f" with run_dir={settings['run_dir']}"
    check_flag("report", settings["report"])
    experiment = build_experiment(settings, cores, sweep)
    try:
        summary = run(experiment)
    except Interrupted as stop:
        raise Interrupted(stop.signal_number, f"{stop.message} {advice}") from None
    if settings["report"] and sweep is None:
        _write_report(experiment.run_dir)
    return summary


def _write_report(run_dir: Path) -> None:
    from o2o.cli.report import write_report

    try:
        write_report([run_dir], run_dir / "report")
    except (O2OError, OSError) as error:
        print(f"warning: the run is whole, but its report was not written: {error}", file=sys.stderr)
    else:
        print(f"report  {run_dir / 'report' / 'index.html'}")


def train(*overrides: str) -> dict[str, Any]:
    """`o2o train` from Python. Returns the run's summary."""
    return _run(compose("train", overrides))


def _job(settings: Settings) -> float:
    hydra = HydraConfig.get()
    if hydra.mode != RunMode.MULTIRUN:
        return _run(settings)["final_score"]
    settings["run_dir"] = hydra.runtime.output_dir
    with labelled_output(hydra.launcher, hydra.job.num):
        return _run(settings, cores_per_job(hydra.launcher), Path(hydra.sweep.dir))["final_score"]


class SweepNotices(Callback):
    def on_multirun_start(self, config: DictConfig, **given: Any) -> None:
        check_sweep(config, given["config_name"])
        if "submitit_folder" in config.hydra.launcher:
            print(
                f"Submitting the jobs. Their logs go to {config.hydra.launcher.submitit_folder}", flush=True
            )

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        print(
            f"The sweep has finished. To compare its runs: o2o report {shlex.quote(config.hydra.sweep.dir)}"
        )


def main(arguments: list[str]) -> None:
    notices = f"+hydra.callbacks.notices._target_={__name__}.{SweepNotices.__name__}"
    purpose = "o2o train: pretrain, then fine-tune. With no overrides, the demo."
    try:
        run_hydra("train", purpose, _job, with_overrides(arguments, [notices]))
    except KeyboardInterrupt:  # a launcher's own process; its jobs have their handlers
        if {"-m", "--multirun"} & set(arguments):
            print("Stopped. To resume the sweep, repeat the command.", file=sys.stderr)
        raise
