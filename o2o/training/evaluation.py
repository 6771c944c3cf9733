"""Scores a policy on seeded episodes, with the same result on any number of cores."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from o2o.policy import Outcome, Policy, play
from o2o.tasks.environment import registered_spec
from o2o.tasks.task import Task
from o2o.training.seeds import derive_seed
from o2o.workers import Workers

EPISODES_PER_JOB = 3
WORTH_SPREADING_SECONDS = 4.0


def play_episodes(
    policy: Policy,
    *,
    episodes: int,
    seed: int,
    workers: Workers,
    between_jobs: Callable[[], None] = lambda: None,
) -> list[Outcome]:
    seeds = [derive_seed(seed, "evaluation", episode) for episode in range(episodes)]
    job = partial(play, policy, registered_spec(policy.task.env.id))

    started = time.perf_counter()
    outcomes = job(seeds[:1])
    slow = (time.perf_counter() - started) * (episodes - 1) > WORTH_SPREADING_SECONDS
    spread = slow and workers.count > 1
    if policy.task.env.is_maze and not spread:
        # Building a maze takes longer than an episode in it, and a reset leaves nothing of the last one.
        return outcomes + job(_each_after(between_jobs, seeds[1:]))
    rest = [seeds[first : first + EPISODES_PER_JOB] for first in range(1, episodes, EPISODES_PER_JOB)]
    for played in workers.map(job, rest) if spread else map(job, rest):
        outcomes += played
        between_jobs()
    return outcomes


def _each_after(check: Callable[[], None], seeds: Sequence[int]) -> Iterator[int]:
    for seed in seeds:
        check()
        yield seed


def measure(task: Task, outcomes: Sequence[Outcome]) -> dict[str, float]:
    figures = [(outcome.success, outcome.raw_return, outcome.length) for outcome in outcomes]
    success, raw_return, length = np.mean(figures, axis=0).tolist()
    metrics = {"eval/success": success} if task.has_success else {}
    metrics |= {"eval/return": raw_return, "eval/length": length}
    if task.reference_returns:
        random, expert = task.reference_returns
        metrics["eval/normalized_return"] = 100 * (raw_return - random) / (expert - random)
    return metrics


def evaluate(policy: Policy, *, episodes: int, seed: int, workers: Workers) -> dict[str, float]:
    return measure(policy.task, play_episodes(policy, episodes=episodes, seed=seed, workers=workers))
