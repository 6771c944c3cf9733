"""The checkpoint that a run starts from, its own or another's, and the checks that it fits."""

import contextlib
import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

import o2o
from o2o.common.nested import first_difference, flatten
from o2o.data.load import Dataset
from o2o.errors import O2OError
from o2o.nets.kernels import processor
from o2o.runs.checkpoints import Checkpoint, Checkpoints
from o2o.runs.code import Code, Version
from o2o.runs.folder import RunFolder
from o2o.runs.origin import Pretraining
from o2o.runs.rounds import Round
from o2o.settings.departures import defaults_for
from o2o.tasks.change import without_change
from o2o.tasks.task import Task
from o2o.training.devices import describe_hardware, unusable_gpu
from o2o.training.experiment import Experiment
from o2o.training.summary import library_versions


class Borrowed(NamedTuple):
    checkpoint: Checkpoint
    pretraining: Pretraining
    version: Version | None  # of the agent that pretrained
    is_new: bool  # to this run, which has no checkpoint yet


def read_init_from(experiment: Experiment) -> Borrowed | None:
    """The other run's pretraining. A resumed run has its own copy, and no longer needs the original."""
    if experiment.init_from is None:
        return None
    if experiment.init_from.is_file():
        raise O2OError(f"init_from takes a run's folder, and {experiment.init_from} is a file.")
    try:
        holder, source = experiment.run_dir, Checkpoints(experiment.run_dir).pretrained()
    except O2OError:
        holder, source = experiment.init_from, Checkpoints(experiment.init_from).pretrained()
    if difference := first_difference({"algo": source.architecture}, {"algo": experiment.architecture}):
        raise O2OError(f"init_from={experiment.init_from} was pretrained with {difference}.")
    if any(Checkpoints(experiment.run_dir).folder.glob("online-*.pt")):
        holder = experiment.run_dir  # it goes on from its own weights, whatever the source now holds
    pretraining, version = Pretraining(**source.pretraining or {}), None
    with contextlib.suppress(O2OError):  # a checkpoint is enough to start from
        origin = RunFolder(holder).origin()
        pretraining, version = origin.pretraining or pretraining, origin.code.get("offline")
    source = dataclasses.replace(source, metrics=[], seconds={})
    return Borrowed(source, pretraining, version, is_new=holder != experiment.run_dir)


def pretraining_settings(experiment: Experiment) -> list[Any]:
    """Those that bear on the offline phase, but for the task's and the device's."""
    settings = experiment.settings
    recording = [settings.eval.every, settings.eval.episodes, settings.log]
    return [experiment.own_pretraining(), settings.compile, settings.cuda_graph, *recording]


def pretraining_key(experiment: Experiment, dataset: Dataset, code: Code) -> str:
    """A digest of all that the offline phase's weights and metrics depend on."""
    files = Path(o2o.__file__).parent.rglob("*.py")  # a version number misses edits to this package
    inputs: list[Any] = [
        pretraining_settings(experiment),
        dataset.task.to_plain(),
        dataset.transitions.fingerprint,
        [describe_hardware(experiment.device), processor() if experiment.device.type == "cpu" else None],
        library_versions(),
        [code["offline"].digest, code["environment"].digest],
        [xxhash.xxh3_64_hexdigest(path.read_bytes()) for path in sorted(files)],
    ]
    return xxhash.xxh3_128_hexdigest(json.dumps(inputs, sort_keys=True, default=vars).encode())


def check_same_data(fingerprint: str, dataset: Dataset, owner: str) -> None:
    if fingerprint != dataset.transitions.fingerprint:
        raise O2OError(f"{owner} was trained on other data than task.dataset now holds ({dataset.name}).")


def rescored(checkpoint: Checkpoint, dataset: Dataset) -> Checkpoint:
    """No weight depends on the score, so a pretraining serves a run that has another."""
    task = Task.from_plain(checkpoint.task).scored_like(dataset.task)
    return dataclasses.replace(checkpoint, task=task.to_plain())


def as_begun(dataset: Dataset, saved: Checkpoint | None) -> Dataset:
    """A run keeps its measure and its rewards' unit, even where a later release would derive others."""
    if saved is None:
        return dataset
    then = Task.from_plain(saved.task)
    task = dataclasses.replace(dataset.task.scored_like(then), reward=then.reward)
    return dataclasses.replace(dataset, task=task)


def fingerprint_as_begun(folder: RunFolder) -> str | None:
    """Of the data that the run has trained on, if it has."""
    if summary := folder.summary():
        return summary["dataset"]["fingerprint"]
    saved = Checkpoints(folder.path).newest()
    return saved.dataset_fingerprint if saved else None


def check_same_problem(
    checkpoint: Checkpoint, dataset: Dataset, owner: str, may_change: bool = False
) -> None:
    """Pretraining never meets the environment, so it serves a maze that has changed as well."""
    tasks = [rescored(checkpoint, dataset).task, dataset.task.to_plain()]
    stored, wanted = map(without_change, tasks) if may_change else tasks
    if (had_one := bool(stored.get("goal"))) != bool(wanted.get("goal")):
        raise O2OError(f"{owner} was trained with task.single_goal={str(had_one).lower()}.")
    rewards = [task.pop("reward") for task in (stored, wanted)]  # last, since the data sets their scale
    if difference := first_difference({"task": stored}, {"task": wanted}):
        raise O2OError(f"{owner} was trained with {_as_setting(difference)}.")
    check_same_data(checkpoint.dataset_fingerprint, dataset, owner)
    if rewards[0] != rewards[1]:
        scale, shift = rewards[0]["scale"], rewards[0]["shift"]
        raise O2OError(
            f"{owner} was trained on other rewards. To match them, pass "
            f"task.reward.scale={scale} task.reward.shift={shift} task.reward.span=null."
        )


def _as_setting(difference: str) -> str:
    return difference.replace("task.env.changes.", "task.env_kwargs.").replace("task.env.", "task.")


def on_its_own_device(experiment: Experiment) -> Experiment:
    """`device=auto` keeps a run that began on the CPU there, since its random streams can't move."""
    if experiment.settings.device != "auto" or (experiment.device.type == "cpu" and not unusable_gpu()):
        return experiment
    saved = Checkpoints(experiment.run_dir).newest()
    if saved is None or saved.device != "cpu" or not _is_own(saved, experiment):
        return experiment
    return dataclasses.replace(experiment, settings=dataclasses.replace(experiment.settings, device="cpu"))


def _is_own(saved: Checkpoint, experiment: Experiment) -> bool:
    return saved.phase == "online" or experiment.init_from is None


def check_may_pretrain_longer(experiment: Experiment, folder: RunFolder) -> None:
    wanted = experiment.settings.offline.steps
    if not folder.exists() or (steps := folder.settings()["offline"]["steps"]) == wanted:
        return
    if folder.summary_before_extension(experiment.plain_settings()):
        return
    lines = folder.metrics() if (folder.path / "metrics.jsonl").exists() else []
    if Checkpoints(folder.path).has_fine_tuned() or any(x["phase"] == "online" and x["step"] for x in lines):
        raise O2OError(
            f"{folder.path} holds a run with offline.steps={steps}, not {wanted}, and has fine-tuned from "
            "there. Match it, or choose another run_dir."
        )
    for key, value in flatten(defaults_for(experiment.plain_settings()).written).items():
        if value == "${offline.steps}":
            raise O2OError(
                f"{folder.path} can't pretrain past offline.steps={steps}: {key} follows that, so a longer "
                "run differs from its first update on. Choose another run_dir."
            )


def resume_point(
    experiment: Experiment, dataset: Dataset, folder: RunFolder, rounds: Sequence[Round]
) -> Checkpoint | None:
    saved, steps = Checkpoints(folder.path).newest(), experiment.settings.online.steps
    if rounds and (saved.step if saved and saved.phase == "online" else 0) < rounds[0].start:
        raise O2OError(f"{folder.path} has no whole checkpoint from which its rounds could be taken again.")
    if saved is None:
        if folder.summary():
            raise O2OError(
                f"{folder.path} has finished, and has no checkpoint to extend. Choose another run_dir."
            )
        return None
    at_hand_over = (saved.phase, saved.step) == ("online", 0) and experiment.settings.pretrains
    if at_hand_over and saved.pretraining and saved.pretraining["steps"] < experiment.settings.offline.steps:
        saved = Checkpoints(folder.path).pretrained()  # to pretrain longer
    is_own = _is_own(saved, experiment)
    check_same_problem(saved, as_begun(dataset, saved), str(folder.path), may_change=not is_own)
    if is_own and saved.device != experiment.device.type:
        raise O2OError(f"{folder.path} ran with device={saved.device}, and must resume on the same kind.")
    if saved.phase == "online" and saved.step > steps:
        raise O2OError(
            f"{folder.path} is at online step {saved.step}, which is past online.steps={steps}. "
            f"To finish it there, set online.steps={saved.step}."
        )
    print(f"Resuming from {saved.phase} step {saved.step}.", flush=True)
    return saved
