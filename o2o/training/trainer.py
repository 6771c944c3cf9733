"""Pretrains, hands over and fine-tunes, in a run folder that is already checked and locked."""

import contextlib
import sys
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from o2o.agents.base import Agent
from o2o.agents.trust import TrustChecked
from o2o.data.load import Dataset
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
from o2o.training.run_folder import RunFolder
from o2o.training.seeds import derive_seed
from o2o.training.sharing import SharedPretraining, pretraining_key
from o2o.training.stopwatch import Stopwatch
from o2o.training.summary import summarize
from o2o.training.tracking import Tracker
from o2o.training.trust_maps import TrustMaps
from o2o.workers import Workers

DATASET_ONLY = ReplayMode(mode="mix", offline_ratio=1.0)


def _warn(message: str | None) -> None:
    if message:
        print(f"warning: {message}", file=sys.stderr)


class Trainer:
    def __init__(self, experiment: Experiment, dataset: Dataset, gamma: float) -> None:
        self.experiment, self.schedule, self.dataset = experiment, experiment.schedule, dataset
        self.folder, self.checkpoints = RunFolder(experiment.run_dir), Checkpoints(experiment.run_dir)
        self.problem = describe_problem(dataset, gamma)
        self.replay = fill_replay(dataset, gamma, self.schedule.online_steps, experiment.device)
        self.stopwatch = Stopwatch()
        keep_freed_memory()

    def train(self, saved: Checkpoint | None, source: Checkpoint | None) -> dict[str, Any]:
        """Goes on from `saved`, the run's own checkpoint. `source` is what `init_from` names."""
        saved_online = saved if saved and saved.phase == "online" else None
        pretrained: Mapping[str, Tensor] | None
        with contextlib.ExitStack() as stack:
            if self.schedule.offline_steps and not saved_online:
                loop, pretrained = self._pretrain(stack, saved)
            else:
                loop, pretrained = self._begin(stack, saved, source), source.agent if source else None
            agent = self._fine_tune(loop, pretrained, saved_online)
            summary = summarize(
                self.experiment, self.dataset, loop.metrics, loop.pretraining, self.stopwatch.seconds
            ) | {"derived": agent.derived_settings}
            self.folder.finish(summary)
            loop.tracker.summarize(summary)
        return summary

    def _learner(self, build: AgentFactory, phase: str, mode: ReplayMode) -> Learner:
        experiment = self.experiment
        agent_seed, draws = (derive_seed(experiment.seed, f"{phase} {part}") for part in ("agent", "replay"))
        agent = build(problem=self.problem, device=experiment.device, seed=agent_seed)
        if experiment.compile:
            agent.compile_losses()
        return Learner(
            agent=agent, replay=self.replay, mode=mode, seed=draws, cuda_graph=experiment.cuda_graph
        )

    def _begin(
        self, stack: contextlib.ExitStack, saved: Checkpoint | None, source: Checkpoint | None
    ) -> Loop:
        experiment, steps = self.experiment, self.schedule.offline_steps
        self.stopwatch.seconds.update(saved.seconds if saved else {})
        metrics = saved.metrics if saved else []
        own_pretraining = {"steps": steps, "seed": experiment.seed} if steps else None
        stop = stack.enter_context(StopRequest())
        self.folder.begin(experiment.settings, metrics)
        if source is not None and saved is None:
            self.checkpoints.save(source, keep=self.schedule.checkpoint_keep, pretrained=True)
        return Loop(
            experiment=experiment,
            dataset=self.dataset,
            folder=self.folder,
            checkpoints=self.checkpoints,
            tracker=stack.enter_context(Tracker(experiment.wandb, self.folder.path, experiment.settings)),
            workers=stack.enter_context(Workers(experiment.workers)),
            stop=stop,
            stopwatch=self.stopwatch,
            metrics=metrics,
            pretraining=source.pretraining if source else own_pretraining,
        )

    def _pretrain(
        self, stack: contextlib.ExitStack, own: Checkpoint | None
    ) -> tuple[Loop, Mapping[str, Tensor]]:
        experiment, steps = self.experiment, self.schedule.offline_steps
        learner = self._learner(experiment.offline_agent, "offline", DATASET_ONLY)
        _warn(learner.agent.warning_when_pretraining)
        with contextlib.ExitStack() as turn:
            saved, shared = own, None
            if experiment.sweep is not None:
                key = pretraining_key(experiment, self.dataset, learner.agent)
                saved, shared = turn.enter_context(SharedPretraining(experiment.sweep, key)).join(own, steps)
            if shared is None:
                turn.close()  # this job has nothing to add, so no other need wait for it
            loop = self._begin(stack, saved, None)
            for line in loop.metrics[len(own.metrics) if own else 0 :]:
                loop.tracker.log(line)
            loop.run(
                OfflinePhase(learner=learner, steps=steps, stopwatch=self.stopwatch), saved, shared=shared
            )
        return loop, learner.agent.state_dict()

    def _fine_tune(
        self, loop: Loop, pretrained: Mapping[str, Tensor] | None, saved: Checkpoint | None
    ) -> Agent:
        experiment, schedule, task = self.experiment, self.schedule, self.dataset.task
        learner = self._learner(experiment.online_agent, "online", experiment.replay)
        agent, maps = learner.agent, None
        if pretrained is not None and saved is None:
            agent.take_over(pretrained)
        if loop.pretraining is None:
            _warn(agent.warning_without_pretraining)
        if 0 < schedule.online_steps <= schedule.warmup_steps:
            _warn(f"online.warmup_steps={schedule.warmup_steps} leaves none of online.steps for an update.")
        if isinstance(agent, TrustChecked) and task.env.is_maze:
            maps = TrustMaps(self.folder.maps, agent, task)
            maps.wind_back(saved.step if saved else 0)
        with contextlib.closing(TaskEnv(task)) as env:
            phase = OnlinePhase(
                learner=learner,
                steps=schedule.online_steps,
                stopwatch=self.stopwatch,
                env=env,
                seed=experiment.seed,
                warmup_steps=schedule.warmup_steps,
                warmup_policy=schedule.warmup_policy,
            )
            loop.run(phase, saved, maps=maps)
        return agent
