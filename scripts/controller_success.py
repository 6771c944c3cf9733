"""How often the controller that generates the data succeeds itself, on the evaluation episodes of seed 0."""

import argparse
import contextlib

import joblib
import numpy as np

from o2o.data.controllers import controller_for
from o2o.data.load import maze_env
from o2o.data.rollouts import offset_to_waypoint
from o2o.evaluation.episodes import episode_seed
from o2o.settings.compose import compose
from o2o.settings.request import Request
from o2o.settings.run import data_settings
from o2o.tasks.maze import free_cells, routes_to
from o2o.tasks.single_goal import with_single_goal
from o2o.tasks.task import Task, TaskEnv

# A diverse task has the walls, start and goal of its neighbour.
TASKS = [
    ("antmaze-medium-play", True),
    ("antmaze-large-play", True),
    ("antmaze-umaze", False),
    ("antmaze-medium-play", False),
    ("antmaze-large-play", False),
]


def play(env: TaskEnv, goal_cell: list[int], noise: float, episode: int) -> tuple[bool, int]:
    """Success, and the episode's length."""
    task, maze, random = env.task, env.env.get_wrapper_attr("maze"), np.random.default_rng(episode)
    routes = routes_to((goal_cell[0], goal_cell[1]), free_cells(maze.maze_map))
    observation, length = env.reset(episode_seed(0, episode)), 0
    while True:
        parts = {name: observation[task.observation.columns(name)] for name in task.observation.parts}
        parts |= {"desired_goal": np.array(task.goal.position)} if task.goal else {}
        offset = offset_to_waypoint(maze, parts, routes)
        action = controller_for(task.env.id)(parts["observation"], offset, length)
        step = env.step(action + noise * random.normal(size=action.shape))
        observation, length = step.observation, length + 1
        if step.episode_over:
            return bool(step.success), length


def measure(name: str, single_goal: bool, noisy: bool, episodes: int) -> str:
    settings = data_settings(compose(Request.from_python("train", [f"task={name}"]))).task
    task = Task.probe(maze_env(settings), settings.reward)
    noise = settings.collect.noise if noisy and settings.collect else 0
    with contextlib.closing(TaskEnv(with_single_goal(task) if single_goal else task)) as env:
        success, length = np.mean([play(env, settings.goal, noise, each) for each in range(episodes)], 0)
    return f"{100 * success:.0f} ({length:.0f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=100)
    episodes = parser.parse_args().episodes
    jobs = (joblib.delayed(measure)(*task, noisy, episodes) for task in TASKS for noisy in (True, False))
    cells = iter(joblib.Parallel(-1)(jobs))
    print("| controller's success (length) | with the data's noise | without |\n|---|---:|---:|")
    for name, single_goal in TASKS:
        print(f"| {name}{', single goal' * single_goal} | {next(cells)} | {next(cells)} |")


if __name__ == "__main__":
    main()
