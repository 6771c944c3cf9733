"""Scores a policy on seeded episodes, side by side, with the same result on any number of cores."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from o2o.common.seeds import derive_seed
from o2o.common.workers import Workers
from o2o.errors import O2OError
from o2o.evaluation.policy import WIDTH, Policy
from o2o.nets.threads import torch_threads
from o2o.tasks.environment import registered_spec
from o2o.tasks.instances import opened, why_not_side_by_side
from o2o.tasks.success import pays_running_count
from o2o.tasks.task import Step, Task, TaskEnv

WORTH_SPREADING_SECONDS = 8.0  # a worker starts by importing torch


class Outcome(NamedTuple):
    success: bool  # at any step
    final_success: bool
    raw_return: float
    length: int
    observations: NDArray[np.float32]  # from which each action was taken
    raw_rewards: NDArray[np.float64]
    terminal: bool
    scored_return: float  # what the reference returns measure

    @classmethod
    def of(cls, first: NDArray[np.float32], steps: Sequence[Step], is_counted: bool = False) -> "Outcome":
        raw_rewards = [step.raw_reward for step in steps]
        return cls(
            success=any(step.success for step in steps),
            final_success=bool(steps[-1].success),
            raw_return=sum(raw_rewards),
            length=len(steps),
            observations=np.stack([first, *(step.observation for step in steps[:-1])]),
            raw_rewards=np.array(raw_rewards),
            terminal=steps[-1].terminal,
            scored_return=raw_rewards[-1] if is_counted else sum(raw_rewards),
        )


def episode_seed(seed: int, episode: int) -> int:
    return derive_seed(seed, "evaluation", episode)


def steps_together(
    policy: Policy, envs: dict[int, TaskEnv], firsts: dict[int, NDArray[np.float32]]
) -> Iterator[tuple[int, Step]]:
    """Plays each environment to its episode's end. Its key is the row of the policy's pass that it keeps."""
    observations = np.tile(next(iter(firsts.values())), (WIDTH, 1))
    observations[list(firsts)] = list(firsts.values())
    running = dict(envs)
    while running:
        chunks = policy.act(observations).reshape(WIDTH, -1, policy.task.action.size)
        for actions in chunks.swapaxes(0, 1):
            for row, env in list(running.items()):
                step = env.step(actions[row])
                observations[row] = step.observation
                if step.episode_over:
                    del running[row]
                yield row, step


def _play_group(policy: Policy, spec: EnvSpec, at_once: int, seeds: Sequence[int]) -> list[Outcome]:
    """Up to `WIDTH` episodes. `spec` brings a user's own environment into a worker process."""
    gym.registry[spec.id] = spec
    outcomes = []
    with (
        opened(policy.task, min(at_once, len(seeds))) as envs,
        torch_threads(1),
        torch.random.fork_rng(devices=[]),
    ):
        torch.default_generator.manual_seed(seeds[0])  # for a policy that draws noise
        is_counted = pays_running_count(envs[0].env)
        for start in range(0, len(seeds), at_once):
            playing = dict(zip(range(start, len(seeds)), envs, strict=False))
            firsts = {row: env.reset(seeds[row]) for row, env in playing.items()}
            steps: dict[int, list[Step]] = {row: [] for row in playing}
            for row, step in steps_together(policy, playing, firsts):
                steps[row].append(step)
            outcomes += [Outcome.of(firsts[row], steps[row], is_counted) for row in playing]
    return outcomes


Job = Callable[[list[int]], list[Outcome]]


def _or_none(job: Job, seeds: list[int]) -> list[Outcome] | None:
    try:
        return job(seeds)
    except O2OError:
        return None


class Evaluator(contextlib.AbstractContextManager):
    def __init__(self, task: Task, *, episodes: int, seed: int, workers: int | None, beside: int = 0) -> None:
        """`beside` counts the instances that the caller would like to keep open meanwhile."""
        seeds = [episode_seed(seed, episode) for episode in range(episodes)]
        self._groups = [seeds[first : first + WIDTH] for first in range(0, episodes, WIDTH)]
        # If there is a cause, the caller must close its own instances during `play`.
        self.why_alone = why_not_side_by_side(task, min(episodes, WIDTH) + beside)
        self._workers = Workers(1 if self.why_alone else workers)

    def play(self, policy: Policy, between_groups: Callable[[], None] = lambda: None) -> list[Outcome]:
        at_once = 1 if self.why_alone else WIDTH
        job = partial(_play_group, policy, registered_spec(policy.task.env.id), at_once)
        first, *rest = self._groups
        started = time.perf_counter()
        outcomes = job(first)
        is_slow = (time.perf_counter() - started) * len(rest) > WORTH_SPREADING_SECONDS
        for played in self._spread(job, rest) if is_slow and self._workers.count > 1 else map(job, rest):
            outcomes += played
            between_groups()
        return outcomes

    def _spread(self, job: Job, groups: list[list[int]]) -> Iterator[list[Outcome]]:
        """A simulator may admit one process only. Any other failure comes again in this one."""
        left: list[tuple[list[int], list[Outcome] | None]] = []
        # Every worker ends its job and closes its instances, since killing one could leave a lock behind.
        for seeds, played in zip(groups, self._workers.map(partial(_or_none, job), groups), strict=True):
            if played is None or left:
                left.append((seeds, played))
            else:
                yield played
        if left:
            self._workers.__exit__()
            self._workers = Workers(1)
        yield from (played or job(seeds) for seeds, played in left)

    def __exit__(self, *_: object) -> None:
        self._workers.__exit__()


def measure(task: Task, outcomes: Sequence[Outcome]) -> dict[str, float]:
    figures = [(o.success, o.final_success, o.raw_return, o.scored_return, o.length) for o in outcomes]
    success, final_success, raw_return, scored_return, length = np.mean(figures, axis=0).tolist()
    metrics = {"eval/success": success} if task.has_success else {}
    if task.score_is == "final_success":
        metrics["eval/final_success"] = final_success
    metrics |= {"eval/return": raw_return, "eval/length": length}
    if task.reference_returns:
        metrics["eval/normalized_return"] = task.normalized(scored_return)
    return metrics
