"""The checkpoint that a run starts from, its own or another's, and the checks that it fits."""

import dataclasses
from typing import Any

from o2o.data.load import Dataset
from o2o.errors import O2OError
from o2o.tasks.change import without_change
from o2o.training.checkpoints import Checkpoint, Checkpoints
from o2o.training.experiment import Experiment
from o2o.training.run_folder import RunFolder, first_difference


def read_init_from(
    experiment: Experiment, own: Checkpoints, architecture: dict[str, Any]
) -> Checkpoint | None:
    """The other run's pretraining. A resumed run has its own copy, and no longer needs the original."""
    if experiment.init_from is None:
        return None
    if experiment.init_from.is_file():
        raise O2OError(f"init_from takes a run's folder, and {experiment.init_from} is a file.")
    try:
        source = own.pretrained()
    except O2OError:
        source = Checkpoints(experiment.init_from).pretrained()
    if difference := first_difference({"algo": source.architecture}, {"algo": architecture}):
        raise O2OError(f"init_from={experiment.init_from} was pretrained with {difference}.")
    return dataclasses.replace(source, metrics=[], seconds={})


def check_same_data(fingerprint: str, dataset: Dataset, owner: str) -> None:
    if fingerprint != dataset.transitions.fingerprint:
        raise O2OError(f"{owner} was trained on other data than task.dataset now holds ({dataset.name}).")


def check_same_problem(
    checkpoint: Checkpoint, dataset: Dataset, owner: str, may_change: bool = False
) -> None:
    """Pretraining never meets the environment, so it serves a maze that has changed as well."""
    tasks = [checkpoint.task, dataset.task.to_plain()]
    stored, wanted = map(without_change, tasks) if may_change else tasks
    if difference := first_difference({"task": stored}, {"task": wanted}):
        raise O2OError(f"{owner} was trained with {difference.replace('task.env.', 'task.')}.")
    check_same_data(checkpoint.dataset_fingerprint, dataset, owner)


def resume_point(
    experiment: Experiment, dataset: Dataset, folder: RunFolder, checkpoints: Checkpoints
) -> Checkpoint | None:
    saved, steps = checkpoints.newest(), experiment.schedule.online_steps
    if saved is None:
        if folder.summary():
            raise O2OError(
                f"{folder.path} has finished, and has no checkpoint to extend. Choose another run_dir."
            )
        return None
    is_own = saved.phase == "online" or experiment.init_from is None
    check_same_problem(saved, dataset, str(folder.path), may_change=not is_own)
    if is_own and saved.device != experiment.device.type:
        raise O2OError(f"{folder.path} ran with device={saved.device}, and must resume on the same kind.")
    if saved.phase == "online" and saved.step > steps:
        raise O2OError(
            f"{folder.path} is at online step {saved.step}, which is past online.steps={steps}. "
            f"To finish it there, set online.steps={saved.step}."
        )
    print(f"Resuming from {saved.phase} step {saved.step}.", flush=True)
    return saved
