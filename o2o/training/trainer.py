"""Pretrains, hands over and fine-tunes, in a run folder that is already checked and locked."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from o2o.agents.base import Agent
from o2o.common.seeds import derive_seed
from o2o.data.held_out import split
from o2o.data.load import Dataset
from o2o.data.transitions import Transitions
from o2o.evaluation.episodes import Evaluator
from o2o.replay import Rows
from o2o.runs.checkpoints import Checkpoint
from o2o.runs.code import Code
from o2o.runs.events import Events
from o2o.runs.folder import RunFolder
from o2o.runs.origin import Origin
from o2o.runs.rounds import Round, Rounds
from o2o.runs.sharing import SharedPretraining
from o2o.runs.tracking import Tracker
from o2o.schema import ReplaySettings
from o2o.settings.agents import AgentSpec
from o2o.tasks.instances import opened
from o2o.training.allocator import keep_freed_memory
from o2o.training.collector import Collector
from o2o.training.experiment import Experiment
from o2o.training.interrupts import StopRequest
from o2o.training.journal import Journal
from o2o.training.judges import InSimulator, Judge, OnHeldOut
from o2o.training.learner import Learner
from o2o.training.loop import Loop
from o2o.training.phases import OfflinePhase, OnlinePhase, Phase, RecordedPhase
from o2o.training.preparation import as_rows, auto_gamma, describe_problem, fill_replay, held_out_replay
from o2o.training.starting_point import Borrowed, pretraining_key, rescored
from o2o.training.stopwatch import Stopwatch
from o2o.training.summary import summarize
from o2o.training.unsaved_state import try_resuming


class Trainer:
    def __init__(self, experiment: Experiment, dataset: Dataset, rounds: Sequence[Round] = ()) -> None:
        self.experiment, self.settings, self.dataset = experiment, experiment.settings, dataset
        gamma, online = experiment.architecture["gamma"], self.settings.online
        self.gamma = auto_gamma(dataset.transitions) if gamma == "auto" else gamma
        self.rounds, recorded = rounds, sum(each.transitions for each in rounds)
        trained_on, self.held_out = split(dataset.transitions, dataset.task.held_out)
        dataset = replace(dataset, transitions=trained_on)
        self.problem = describe_problem(dataset, self.gamma)
        self.replay = fill_replay(dataset, self.gamma, online, experiment.device, recorded)
        self.stopwatch = Stopwatch()
        self._scratch: dict[str, set[str]] = {}  # by phase: the attributes that its agent may change
        keep_freed_memory()

    def train(self, own: Checkpoint | None, borrowed: Borrowed | None, code: Code) -> dict[str, Any]:
        """Goes on from `own`, the run's newest checkpoint."""
        experiment, settings = self.experiment, self.settings
        saved, saved_online = own, own if own and own.phase == "online" else None
        pretrains, shared = settings.pretrains and not saved_online, None
        for spec in [experiment.offline] * pretrains + [experiment.online]:
            if experiment.agents[spec.phase].sources:  # the tests hold o2o's own agents to this
                takes_over = spec.phase == "online" and (settings.pretrains or borrowed is not None)
                self._scratch[spec.phase] = try_resuming(
                    spec, self.problem, self.replay, takes_over, settings.compile is True
                )
        with contextlib.ExitStack() as stack, contextlib.ExitStack() as turn:
            if pretrains and experiment.sweep is not None:
                sharing = SharedPretraining(experiment.sweep, pretraining_key(experiment, self.dataset, code))
                saved, shared = turn.enter_context(sharing).join(own, settings.offline.steps)
            if shared is None:
                turn.close()  # this job has nothing to add, so no other need wait for it

            stop = stack.enter_context(StopRequest())
            journal = stack.enter_context(self._open_journal(stack, saved, borrowed, code))
            journal.shared = shared
            journal.tracker.catch_up(journal.metrics, sent=len(own.metrics) if own else 0)
            judge = self._judge(stack, journal)
            loop = Loop(settings=settings, journal=journal, judge=judge, stop=stop)

            start: Mapping[str, Tensor] | None = borrowed.checkpoint.agent if borrowed else None
            if pretrains:
                start = self._pretrain(loop, saved)
            elif self.rounds and saved_online and saved_online.step == 0:
                # The hand-over is made again, since the first round may set up the online agent otherwise.
                saved_online = None
                start = journal.checkpoints.pretrained().agent if journal.pretraining else None
            turn.close()
            agent = self._fine_tune(loop, start, saved_online)

            summary = summarize(experiment, self.dataset, journal, self.rounds, self.stopwatch.seconds)
            summary["derived"] = agent.derived_settings
            summary["code"] = {part: each.digest for part, each in code.items() if each.sources}
            journal.folder.finish(summary)
            journal.tracker.summarize(summary)
        return summary

    def _judge(self, stack: contextlib.ExitStack, journal: Journal) -> Judge:
        settings, task, held = self.settings, self.dataset.task, self.held_out
        if not task.env.exists:
            replay = held_out_replay(task, held, self.gamma, self.experiment.device) if held else None
            return OnHeldOut(replay, len(held.episode_ends) if held else 0)
        evaluator = Evaluator(
            task,
            episodes=settings.eval.episodes,
            seed=settings.seed,
            workers=self.experiment.workers,
            beside=settings.online.envs,
        )
        if evaluator.why_alone:
            print(f"One instance of {task.env.id} is open at a time: {evaluator.why_alone}.")
        return InSimulator(task, stack.enter_context(evaluator), journal.maps)

    def _open_journal(
        self, stack: contextlib.ExitStack, saved: Checkpoint | None, borrowed: Borrowed | None, code: Code
    ) -> Journal:
        experiment, plain, keep = (
            self.experiment,
            self.experiment.plain_settings(),
            self.settings.checkpoint.keep,
        )
        pretraining = borrowed.pretraining if borrowed else experiment.own_pretraining()
        folder, metrics = RunFolder(experiment.run_dir), saved.metrics if saved else []
        self.stopwatch.seconds.update(saved.seconds if saved else {})
        origin = Origin.of(plain, pretraining, experiment.composed)
        if folder.exists() and experiment.goes_on_from_config:
            origin = folder.origin().continued(folder.settings(), plain, pretraining)
        Rounds(folder.path).drop_after(len(self.rounds))
        folder.begin(plain, replace(origin, code=code), metrics)
        tracker = stack.enter_context(Tracker(self.settings.wandb, folder.path, plain))
        journal = Journal(
            folder=folder,
            tracker=tracker,
            dataset=self.dataset,
            pretraining=pretraining,
            metrics=metrics,
            keep=keep,
        )
        if self.settings.tensorboard:
            journal.events = Events(folder.path, metrics)
        if saved is not None and saved.phase == "offline" and saved.step < self.settings.offline.steps:
            journal.checkpoints.reopen_pretraining()
        if borrowed is not None and saved is None:
            journal.checkpoints.save(rescored(borrowed.checkpoint, self.dataset), keep=keep, pretrained=True)
        return journal

    def _learner(self, spec: AgentSpec, drawing: ReplaySettings) -> Learner:
        settings = self.settings
        agent_seed, draws, others = (
            derive_seed(settings.seed, f"{spec.phase} {part}") for part in ("agent", "replay", "layers")
        )
        agent = spec.build(self.problem, self.experiment.device, agent_seed)
        torch.manual_seed(others)  # for layers such as dropout, which take no generator
        return Learner(
            agent=agent,
            replay=self.replay,
            drawing=drawing,
            seed=draws,
            cuda_graph=settings.cuda_graph,
            compile=self.experiment.compiles(spec.phase),
            scratch=self._scratch.get(spec.phase, ()),
        )

    def offline_learner(self) -> Learner:
        dataset_only = ReplaySettings(mode="mix", offline_ratio=1.0, n_step=self.settings.offline.n_step)
        return self._learner(self.experiment.offline, dataset_only)

    def _pretrain(self, loop: Loop, saved: Checkpoint | None) -> Mapping[str, Tensor]:
        offline, learner = self.settings.offline, self.offline_learner()
        if saved is None:
            loop.clone_gait(learner, self.stopwatch)
        loop.run(OfflinePhase(learner=learner, steps=offline.steps, stopwatch=self.stopwatch), saved)
        return learner.agent.state_dict()

    def _fine_tune(self, loop: Loop, start: Mapping[str, Tensor] | None, saved: Checkpoint | None) -> Agent:
        learner = self._learner(self.experiment.online, self.settings.replay)
        agent = learner.agent
        if start is not None and saved is None:
            agent.take_over(start)
        elif saved is None:
            loop.clone_gait(learner, self.stopwatch)
        loop.journal.maps.wind_back(saved.step if saved else 0)
        with self._online_phase(learner) as phase:
            loop.run(phase, saved)
        return agent

    @contextlib.contextmanager
    def _online_phase(self, learner: Learner) -> Iterator[Phase]:
        settings, online, task, agent = self.settings, self.settings.online, self.dataset.task, learner.agent
        if self.rounds or not task.env.exists:
            yield RecordedPhase(
                learner=learner, rounds=self.rounds, rows=self._rows, stopwatch=self.stopwatch
            )
            return
        with opened(task, online.envs) as envs:
            collector = Collector(
                envs=envs, replay=self.replay, gamma=agent.gamma, seed=settings.seed, chunk=agent.view.chunk
            )
            phase = OnlinePhase(
                learner=learner, collector=collector, settings=online, stopwatch=self.stopwatch
            )
            if 0 < online.steps <= phase.first_update:
                late = f"the first update would follow step {phase.first_update:,}, past online.steps"
                print(f"warning: {late}.", file=sys.stderr)
            yield phase

    def _rows(self, round_: Round) -> tuple[Rows, Tensor]:
        recorded = Transitions.of(Rounds(self.experiment.run_dir).arrays(round_))
        return as_rows(self.dataset.task, recorded, self.gamma, from_dataset=False)
