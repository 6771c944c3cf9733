"""A whole run: pretrain, hand over, fine-tune. It starts from wherever its folder left off."""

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
from o2o.replay import ReplayMode
from o2o.tasks.task import TaskEnv
from o2o.training.allocator import keep_freed_memory
from o2o.training.checkpoints import Checkpoint, Checkpoints
from o2o.training.experiment import AgentFactory, Experiment
from o2o.training.interrupts import StopRequest
from o2o.training.learner import Learner
from o2o.training.loop import Loop
from o2o.training.phases import OfflinePhase, OnlinePhase
from o2o.training.preparation import describe_problem, fill_replay
from o2o.training.run_folder import RunFolder, first_difference
from o2o.training.seeds import derive_seed
from o2o.training.stopwatch import Stopwatch
from o2o.training.summary import describe_dataset, describe_plan, describe_result, summarize
from o2o.training.tracking import Tracker
from o2o.workers import Workers

DATASET_ONLY = ReplayMode(mode="mix", offline_ratio=1.0)
REPLAYED_BEFORE_TRAINING = 100


def run(experiment: Experiment) -> dict[str, Any]:
    """Returns the run's summary."""
    with _torch_set_up(experiment):
        architecture = experiment.checked_architecture()
        folder, checkpoints = RunFolder(experiment.run_dir), Checkpoints(experiment.run_dir)
        folder.check_accepts(experiment.settings)
        source = _read_init_from(experiment, checkpoints, architecture)
        print(describe_plan(experiment), flush=True)
        dataset = _inspected(load_dataset(experiment.task, experiment.workers))
        print(describe_dataset(dataset), flush=True)
        if source is not None:
            _check_same_problem(source, dataset, f"init_from={experiment.init_from}")
        if experiment.device.type == "cpu":
            rows = len(dataset.transitions) + experiment.schedule.online_steps
            check_fits_in_memory("The replay buffer for online.steps", size_in_bytes(rows, dataset.task))

        with folder.locked():
            folder.check_accepts(experiment.settings)  # another process may have come first
            summary = folder.summary()
            if summary and folder.settings()["online"] == experiment.settings["online"]:
                _check_same_data(summary["dataset"]["fingerprint"], dataset, str(folder.path))
                print("This run has already finished. Raise online.steps to extend it.")
            else:
                summary = _train(experiment, dataset, folder, checkpoints, source, architecture["gamma"])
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


def _read_init_from(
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


def _check_same_data(fingerprint: str, dataset: Dataset, owner: str) -> None:
    if fingerprint != dataset.transitions.fingerprint:
        raise O2OError(f"{owner} was trained on other data than task.dataset now holds ({dataset.name}).")


def _check_same_problem(checkpoint: Checkpoint, dataset: Dataset, owner: str) -> None:
    if difference := first_difference({"task": checkpoint.task}, {"task": dataset.task.to_plain()}):
        raise O2OError(f"{owner} was trained with {difference.replace('task.env.', 'task.')}.")
    _check_same_data(checkpoint.dataset_fingerprint, dataset, owner)


def _resume_point(
    experiment: Experiment, dataset: Dataset, folder: RunFolder, checkpoints: Checkpoints
) -> Checkpoint | None:
    saved, steps = checkpoints.newest(), experiment.schedule.online_steps
    if saved is None:
        if folder.summary():
            raise O2OError(
                f"{folder.path} has finished, and has no checkpoint to extend. Choose another run_dir."
            )
        return None
    _check_same_problem(saved, dataset, str(folder.path))
    is_own = saved.phase == "online" or experiment.init_from is None
    if is_own and saved.device != experiment.device.type:
        raise O2OError(f"{folder.path} ran with device={saved.device}, and must resume on the same kind.")
    if saved.phase == "online" and saved.step > steps:
        raise O2OError(f"{folder.path} is at online step {saved.step}, which is past online.steps={steps}.")
    print(f"Resuming from {saved.phase} step {saved.step}.", flush=True)
    return saved


def _train(
    experiment: Experiment,
    dataset: Dataset,
    folder: RunFolder,
    checkpoints: Checkpoints,
    source: Checkpoint | None,
    gamma: float,
) -> dict[str, Any]:
    schedule, seed, device = experiment.schedule, experiment.seed, experiment.device
    saved = _resume_point(experiment, dataset, folder, checkpoints)
    problem = describe_problem(dataset, gamma)
    replay = fill_replay(dataset, gamma, schedule.online_steps, device)
    keep_freed_memory()
    stopwatch = Stopwatch()
    stopwatch.seconds.update(saved.seconds if saved else {})
    pretraining = {"steps": schedule.offline_steps, "seed": seed} if schedule.offline_steps else None
    metrics = saved.metrics if saved else []

    def learner(build: AgentFactory, phase: str, mode: ReplayMode) -> Learner:
        agent = build(problem=problem, device=device, seed=derive_seed(seed, f"{phase} agent"))
        if experiment.compile:
            agent.compile_losses()
        draws = derive_seed(seed, f"{phase} replay")
        return Learner(agent=agent, replay=replay, mode=mode, seed=draws, cuda_graph=experiment.cuda_graph)

    with contextlib.ExitStack() as stack:
        stop = stack.enter_context(StopRequest())
        folder.begin(experiment.settings, metrics)
        if source is not None and saved is None:
            checkpoints.save(source, keep=schedule.checkpoint_keep, pretrained=True)
        loop = Loop(
            experiment=experiment,
            dataset=dataset,
            folder=folder,
            checkpoints=checkpoints,
            tracker=stack.enter_context(Tracker(experiment.wandb, folder.path, experiment.settings)),
            workers=stack.enter_context(Workers(experiment.workers)),
            stop=stop,
            stopwatch=stopwatch,
            metrics=metrics,
            pretraining=source.pretraining if source else pretraining,
        )
        pretrained = source.agent if source else None
        saved_online = saved if saved and saved.phase == "online" else None
        if schedule.offline_steps and not saved_online:
            offline = learner(experiment.offline_agent, "offline", DATASET_ONLY)
            loop.run(OfflinePhase(learner=offline, steps=schedule.offline_steps, stopwatch=stopwatch), saved)
            pretrained = offline.agent.state_dict()

        online = OnlinePhase(
            learner=learner(experiment.online_agent, "online", experiment.replay),
            steps=schedule.online_steps,
            stopwatch=stopwatch,
            env=stack.enter_context(contextlib.closing(TaskEnv(dataset.task))),
            seed=seed,
            warmup_steps=schedule.warmup_steps,
            warmup_policy=schedule.warmup_policy,
        )
        if pretrained is not None and not saved_online:
            online.agent.take_over(pretrained)
        if loop.pretraining is None and online.agent.warning_without_pretraining:
            print(f"warning: {online.agent.warning_without_pretraining}", file=sys.stderr)
        loop.run(online, saved_online)

        summary = summarize(experiment, dataset, metrics, loop.pretraining, stopwatch.seconds)
        folder.finish(summary)
        loop.tracker.summarize(summary)
    return summary
