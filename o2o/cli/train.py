"""`o2o train`."""

import json
import shlex
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from o2o.cli.calls import words_for
from o2o.cli.dry_run import REFUSED, DryRun, foresee
from o2o.cli.launch import HELP, launch
from o2o.cli.launchers import cores_per_job, labelled_output
from o2o.cli.report import write_report
from o2o.cli.sweep import best_found, new_run_dir, own_folder
from o2o.errors import O2OError
from o2o.runs.attempts import noting_failure
from o2o.settings.compose import Composed, compose_from_python
from o2o.settings.request import Override, Request, as_words
from o2o.settings.run import run_settings
from o2o.settings.scratch import for_sweep_of
from o2o.settings.trace import Traced, trace
from o2o.training.interrupts import Interrupted

if TYPE_CHECKING:
    from o2o.data.lent import Arrays, Factory
    from o2o.training.experiment import Experiment
    from o2o.training.rounds import NextRound


def check(composed: Composed) -> "Experiment":
    run_settings(composed)  # first, so that most misspellings don't wait for torch
    from o2o.training.experiment import Experiment

    return Experiment.of(composed)


def run_checked(
    experiment: "Experiment", advice: str = "To resume, repeat the command", new: "NextRound | None" = None
) -> dict[str, Any]:
    from o2o.training.run import run

    settings = experiment.settings
    if settings.run_dir is None:
        run_dir = new_run_dir(f"{settings.task.name}-{settings.algo['name']}-seed{settings.seed}", settings)
        experiment, advice = experiment.placed(run_dir), f"To go on: o2o resume {shlex.quote(run_dir)}"
    try:
        with noting_failure(experiment.run_dir):
            summary = run(experiment, new)
    except Interrupted as stop:
        raise Interrupted(stop.signal_number, f"{stop.message} {advice}") from None
    if settings.report and experiment.sweep is None:
        try:
            write_report([experiment.run_dir], experiment.run_dir / "report")
            print(f"report  {experiment.run_dir / 'report' / 'index.html'}")
        except (O2OError, OSError) as error:
            print(f"warning: the run has finished, but its report was not written: {error}", file=sys.stderr)
    return summary


def train(*overrides: Override, data: "Arrays | None" = None, env: "Factory | None" = None) -> dict[str, Any]:
    """`o2o train` from Python. Returns the run's summary."""
    with words_for(overrides, data, env, task="custom") as words:
        return run_checked(check(compose_from_python("train", words)))


def dry_run(*overrides: Override) -> DryRun:
    """`o2o train --dry-run` from Python. For a sweep, pass "-m" among the overrides."""
    return foresee(Request.parse("train", as_words(overrides)), check)


def _print_dry_run(arguments: list[str]) -> None:
    print(foreseen := dry_run(*arguments), flush=True)
    if refused := sum(job.state == REFUSED for job in foreseen.jobs):
        raise O2OError(f"{refused:,} of these jobs would be refused.")


def sources(*overrides: Override) -> dict[str, Traced]:
    """`o2o train --sources` from Python: each setting's value, and the file that set it."""
    composed = compose_from_python("train", overrides)
    return trace(composed, check(composed).settings)


def _job(experiment: "Experiment") -> float | None:
    from o2o.training.devices import least_busy_gpu

    hydra = HydraConfig.get()
    if hydra.mode != RunMode.MULTIRUN:
        return run_checked(experiment)["final_score"]
    folder = str(own_folder(hydra, experiment.composed.set_aside))
    experiment = experiment.placed(folder, Path(hydra.sweep.dir), cores_per_job(hydra.launcher))
    spreads = "n_jobs" in hydra.launcher and experiment.settings.device in ("auto", "cuda")
    gpu = least_busy_gpu(Path(hydra.sweep.dir)) if spreads else nullcontext()
    with labelled_output(hydra.launcher, hydra.job.num), gpu:
        return run_checked(experiment)["final_score"]


class SweepNotices(Callback):
    def on_multirun_start(self, config: DictConfig, **_: Any) -> None:
        if "submitit_folder" in config.hydra.launcher:
            print(
                f"Submitting the jobs. Their logs go to {config.hydra.launcher.submitit_folder}", flush=True
            )

    def on_multirun_end(self, config: DictConfig, **_: Any) -> None:
        if best := best_found(Path(config.hydra.sweep.dir), config.hydra.sweeper):
            print(best)
        print(
            f"The sweep has finished. To compare its runs: o2o report {shlex.quote(config.hydra.sweep.dir)}"
        )


def main(arguments: list[str]) -> None:
    is_dry, arguments = "--dry-run" in arguments, [word for word in arguments if word != "--dry-run"]
    if is_dry and HELP.isdisjoint(arguments):
        _print_dry_run(arguments)
        return
    if "--sources" in arguments:
        for key, (value, source) in sources(*(word for word in arguments if word != "--sources")).items():
            print(f"{f'{key}={json.dumps(value, default=str)}':<48}  {source}")
        return
    notices = f"+hydra.callbacks.notices._target_={__name__}.{SweepNotices.__name__}"
    purpose = "o2o train: pretrain, then fine-tune. With no overrides, a small point maze."
    purpose += " --dry-run lists the jobs, and runs none."
    launch(purpose, Request.parse("train", arguments), check, _job, [notices], for_sweep_of, keeps_plan=True)
