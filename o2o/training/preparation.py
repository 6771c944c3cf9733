"""From a loaded dataset to what agents and the replay buffer take."""

import numpy as np
import torch
from torch import Tensor

from o2o.agents.settings import Problem
from o2o.data.level import are_fragments
from o2o.data.load import Dataset
from o2o.data.transitions import Transitions
from o2o.data.units import value_scales
from o2o.replay import Replay, Rows
from o2o.schema import OnlineSettings
from o2o.tasks.environment import is_ogbench
from o2o.tasks.task import Task

CONSTANT_BELOW = 1e-3  # a feature that hardly varies in the data may vary online, so it is not blown up
HORIZON_SHARE = 2 / 3  # of an episode, which 1/(1 − γ) comes to under gamma=auto
AUTO_GAMMAS = (0.97, 0.99)


def auto_gamma(data: Transitions) -> float:
    """Looking far past an episode's end makes a failure's value dwarf the differences between actions."""
    lowest, highest = AUTO_GAMMAS
    longest = int(data.lengths.max())
    gamma = round(1 - 1 / (HORIZON_SHARE * longest), 3)
    return highest if gamma >= highest or are_fragments(data) else max(gamma, lowest)


def describe_problem(dataset: Dataset, gamma: float) -> Problem:
    task, data = dataset.task, dataset.transitions
    # Column by column, so that the float64 sums never hold a copy of the whole dataset.
    mean, std = np.array([(x.mean(dtype=float), x.std(dtype=float)) for x in data.observations.T]).T
    scales = value_scales(task, data, gamma)
    return Problem(
        observation_mean=torch.tensor(mean, dtype=torch.float32),
        observation_std=torch.tensor(np.where(std < CONSTANT_BELOW, 1, std), dtype=torch.float32),
        action_size=task.action.size,
        value_range=scales.value_range,
        return_span=scales.return_span,
        lowest_return=scales.lowest_return,
        episodes=len(data.episode_ends),
        gamma=gamma,
        position=task.position,
        goal=task.observation.indices("desired_goal"),
    )


def as_rows(task: Task, data: Transitions, gamma: float, from_dataset: bool = True) -> tuple[Rows, Tensor]:
    """With the number of each row's episode."""
    columns = Rows(
        observation=torch.from_numpy(data.observations),
        action=torch.from_numpy(data.actions),
        next_observation=torch.from_numpy(data.next_observations),
        reward=torch.from_numpy(task.reward(data.raw_rewards)),
        terminal=torch.from_numpy(data.terminals),
        return_to_go=torch.from_numpy(data.returns_to_go(task, gamma)),
        from_dataset=torch.full((len(data),), float(from_dataset)),
    )
    return columns, torch.repeat_interleave(torch.from_numpy(data.lengths))


def fill_replay(
    dataset: Dataset, gamma: float, online: OnlineSettings, device: torch.device, recorded: int = 0
) -> Replay:
    columns, episodes = as_rows(dataset.task, dataset.transitions, gamma)
    return Replay(
        dataset=columns,
        episodes=episodes,
        online_capacity=online.steps,
        envs=online.envs,
        device=device,
        walks_on=is_ogbench(dataset.task.env.id),
        recorded=recorded,
    )


def held_out_replay(task: Task, data: Transitions, gamma: float, device: torch.device) -> Replay:
    columns, episodes = as_rows(task, data, gamma)
    return Replay(dataset=columns, episodes=episodes, online_capacity=0, envs=1, device=device)
