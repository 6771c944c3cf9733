"""A whole run: check the settings, load the data, and train from wherever the folder left off."""

import contextlib
import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

import torch

from o2o.data.inspection import Inspection
from o2o.data.load import Dataset, check_fits_in_memory, load_dataset
from o2o.data.transitions import size_in_bytes
from o2o.errors import O2OError
from o2o.training.checkpoints import Checkpoints
from o2o.training.experiment import Experiment
from o2o.training.run_folder import RunFolder
from o2o.training.starting_point import check_same_data, check_same_problem, read_init_from, resume_point
from o2o.training.summary import describe_dataset, describe_plan, describe_result
from o2o.training.trainer import Trainer

REPLAYED_BEFORE_TRAINING = 100


def run(experiment: Experiment) -> dict[str, Any]:
    """Returns the run's summary."""
    with _torch_set_up(experiment):
        architecture = experiment.checked_architecture()
        folder, checkpoints = RunFolder(experiment.run_dir), Checkpoints(experiment.run_dir)
        folder.check_accepts(experiment.settings)
        source = read_init_from(experiment, checkpoints, architecture)
        print(describe_plan(experiment), flush=True)
        dataset = _inspected(load_dataset(experiment.task, experiment.workers))
        print(describe_dataset(dataset), flush=True)
        if experiment.task.change is not None:
            dataset = dataclasses.replace(dataset, task=experiment.task.change.apply(dataset.task))
        if source is not None:
            check_same_problem(source, dataset, f"init_from={experiment.init_from}", may_change=True)
        if experiment.device.type == "cpu":
            rows = len(dataset.transitions) + experiment.schedule.online_steps
            check_fits_in_memory("The replay buffer for online.steps", size_in_bytes(rows, dataset.task))

        with folder.locked():
            folder.check_accepts(experiment.settings)  # another process may have come first
            summary = folder.summary()
            if summary and folder.settings()["online"] == experiment.settings["online"]:
                check_same_data(summary["dataset"]["fingerprint"], dataset, str(folder.path))
                print("This run has already finished. Raise online.steps to extend it.")
            else:
                saved = resume_point(experiment, dataset, folder, checkpoints)
                summary = Trainer(experiment, dataset, architecture["gamma"]).train(saved, source)
    print(describe_result(summary), flush=True)
    return summary


@contextlib.contextmanager
def _torch_set_up(experiment: Experiment) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(experiment.threads or before)
    try:
        with torch.cuda.device(experiment.device if experiment.device.type == "cuda" else -1):
            yield
    except torch.OutOfMemoryError as error:
        raise O2OError(f"The run doesn't fit in the memory of {experiment.device}: {error}") from error
    finally:
        torch.set_num_threads(before)


def _inspected(dataset: Dataset) -> Dataset:
    """A mismatch doesn't stop the run: fine-tuning under changed dynamics is an experiment too."""
    problems = Inspection.of(dataset, REPLAYED_BEFORE_TRAINING).problems
    for problem in problems:
        print(f"warning: {problem} See o2o inspect.", file=sys.stderr)
    return dataclasses.replace(dataset, problems=problems)
