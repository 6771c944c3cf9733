"""D4RL's AntMaze v2. The import registers its tasks: `gymnasium.make("o2o.d4rl:antmaze-umaze-v2")`."""

import gymnasium as gym

from o2o.d4rl.catalogue import TASKS

for _name, _task in TASKS.items():
    gym.register(
        _name,
        entry_point="o2o.d4rl.ant_maze:AntMaze",
        max_episode_steps=_task.maze.step_limit,
        kwargs={"maze_map": _task.maze.as_map(), "goal_cell": list(_task.maze.goal_cell)},
    )
