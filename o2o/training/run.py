"""A whole run: check the settings, load the data, and train from wherever the folder left off."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import torch

from o2o.common.nested import flatten
from o2o.data.load import Dataset, load_as_begun, load_dataset
from o2o.errors import O2OError
from o2o.nets.threads import torch_threads
from o2o.runs.events import Events
from o2o.runs.folder import RunFolder
from o2o.runs.rounds import Rounds
from o2o.schema import NO_SIMULATOR, TaskSettings
from o2o.tasks.change import check_same_kind, pays_otherwise, with_change
from o2o.tasks.instances import why_not_side_by_side
from o2o.training.devices import unusable_gpu
from o2o.training.edits import code_in_use, code_to_record
from o2o.training.experiment import Experiment
from o2o.training.footprint import check_run_fits, out_of_memory_in_one_line
from o2o.training.loaded_code import environment_version
from o2o.training.rounds import NextRound, as_fed, with_round
from o2o.training.starting_point import (
    Borrowed,
    as_begun,
    check_may_pretrain_longer,
    check_same_data,
    check_same_problem,
    fingerprint_as_begun,
    on_its_own_device,
    read_init_from,
    resume_point,
)
from o2o.training.summary import describe_dataset, describe_plan, describe_result
from o2o.training.trainer import Trainer

NEED_POSITION = {"gait.steps": 0, "octaves": 0, "moving_weight": 1}  # with the value that turns each off


def checked_before_loading(experiment: Experiment) -> tuple[Experiment, Borrowed | None]:
    """As it will run, with what `init_from` brings. It writes nothing."""
    folder = RunFolder(experiment.run_dir)
    # A run goes on with the data and the device that it started with.
    experiment = on_its_own_device(experiment.accepting(folder.accepted()))
    if experiment.settings.device != "cpu" and (cause := unusable_gpu()):
        raise O2OError(cause)  # on the CPU, a run at the published size would last a week
    experiment = as_fed(experiment, folder)
    with _torch_set_up(experiment):
        _check_folder(experiment, folder)
        _check_fits(experiment)
        return experiment, read_init_from(experiment)


def run(experiment: Experiment, new: NextRound | None = None) -> dict[str, Any]:
    """Returns the run's summary. With `new`, a finished run goes on for one more round."""
    experiment, borrowed = checked_before_loading(experiment)
    folder, settings = RunFolder(experiment.run_dir), experiment.settings
    with _torch_set_up(experiment):
        print(describe_plan(experiment, is_recorded=bool(new or folder.rounds())), flush=True)
        dataset = _with_change(settings.task, _load(experiment, folder))
        if not dataset.task.env.exists and settings.task.env_id != NO_SIMULATOR:  # it was not here to look at
            experiment = as_fed(experiment, folder)
        print(describe_dataset(dataset), flush=True)
        if borrowed is not None and borrowed.is_new:
            check_same_problem(
                borrowed.checkpoint, dataset, f"init_from={experiment.init_from}", may_change=True
            )
        _check_position(experiment, dataset)
        if dataset.task.env.exists and (cause := why_not_side_by_side(dataset.task, settings.online.envs)):
            raise O2OError(f"{dataset.task.env.id} needs online.envs=1: {cause}.")
        _check_fits(experiment, dataset)
        environment = environment_version(dataset.task.env, settings.task.env_id)

        with folder.locked(wait=bool(experiment.composed.set_aside)):  # several jobs may come to this run
            _check_folder(experiment, folder)  # another process may have come first
            code = code_to_record(experiment, environment, borrowed)
            if code_in_use(folder).get("environment", environment).digest != environment.digest:
                dataset.findings.raise_if_refused(dataset.name)  # an ignored edit may be what fails them
            if new is not None:
                experiment = with_round(experiment, dataset, folder, new)
            if summary := _finished(experiment, dataset, folder):
                folder.note_ignored_edits(code)
            else:
                rounds = (
                    Rounds(folder.path).within(experiment.settings.online.steps) if new else folder.rounds()
                )
                saved = resume_point(experiment, dataset, folder, rounds)
                summary = Trainer(experiment, as_begun(dataset, saved), rounds).train(saved, borrowed, code)
    print(describe_result(summary), flush=True)
    return summary


def _load(experiment: Experiment, folder: RunFolder) -> Dataset:
    """A check that fails on the data that a run has trained on is newer than the run, and doesn't stop it."""
    begun, dataset = fingerprint_as_begun(folder), load_dataset(experiment.settings.task, experiment.workers)
    if begun not in (None, dataset.transitions.fingerprint):  # an earlier release may have repaired otherwise
        dataset = load_as_begun(experiment.settings.task, experiment.workers, begun)
    if begun != dataset.transitions.fingerprint:
        dataset.findings.raise_if_refused(dataset.name)
    return dataset


def _finished(experiment: Experiment, dataset: Dataset, folder: RunFolder) -> dict[str, Any] | None:
    """The summary, if the folder's run has nothing left to do for these settings."""
    plain = experiment.plain_settings()
    earlier = folder.summary_before_extension(plain)
    summary = earlier or folder.summary()
    if not summary:
        return None
    if not earlier and any(folder.settings()[p]["steps"] != plain[p]["steps"] for p in ("offline", "online")):
        return None
    check_same_data(summary["dataset"]["fingerprint"], dataset, str(folder.path))
    if experiment.settings.tensorboard:
        Events(folder.path, folder.metrics()).close()
    is_recorded = folder.rounds() or not dataset.task.env.exists
    advice = (
        "Only new episodes give it another round, by o2o finetune"
        if is_recorded
        else "Raise online.steps to extend it"
    )
    remark = ", and has been extended since." if earlier else f". {advice}."
    print(f"This run has already finished{remark}")
    return summary


def _check_folder(experiment: Experiment, folder: RunFolder) -> None:
    folder.check_accepts(experiment.plain_settings(), experiment.reads)
    check_may_pretrain_longer(experiment, folder)


def _with_change(settings: TaskSettings, dataset: Dataset) -> Dataset:
    task, notes = with_change(settings.change, settings.env_kwargs, dataset.task), dataset.notes
    check_same_kind(task)
    if pays_otherwise(task):
        # References that were measured without those arguments no longer hold.
        task = dataclasses.replace(task, reference_returns=settings.reference_returns).scored_by(
            task.score_is
        )
        if not dataset.task.env.changes:
            notes = [
                *notes,
                "With task.env_kwargs the environment pays other rewards. The data keeps its own.",
            ]
    return dataclasses.replace(dataset, task=task, notes=notes)


@contextlib.contextmanager
def _torch_set_up(experiment: Experiment) -> Iterator[None]:
    device, threads = experiment.device, experiment.settings.threads or experiment.cores
    on_device = torch.cuda.device(device if device.type == "cuda" else -1)
    with out_of_memory_in_one_line(), on_device, torch_threads(threads), torch.random.fork_rng(devices=[]):
        yield


def _check_position(experiment: Experiment, dataset: Dataset) -> None:
    for agent in (experiment.offline, experiment.online):
        given = flatten(agent.arguments)
        for name, unused in NEED_POSITION.items():
            if given.get(name, unused) != unused and not dataset.task.position:
                raise O2OError(
                    f"algo.{name} must be {unused} for {dataset.task.env.id}: it needs the robot's position, "
                    "as the part achieved_goal of the observation."
                )


def _check_fits(experiment: Experiment, dataset: Dataset | None = None) -> None:
    check_run_fits(
        [experiment.offline] * experiment.settings.pretrains + [experiment.online],
        on_cpu=experiment.device.type == "cpu",
        observation_size=dataset.task.observation.size if dataset else 1,
        action_size=dataset.task.action.size if dataset else 1,
        dataset_rows=len(dataset.transitions) if dataset else 0,
        online_rows=experiment.settings.online.steps,
    )
