"""The benchmark's three mazes, and the maze and file of each of its six tasks."""

from typing import NamedTuple

START_CELL = (1, 1)


class Maze(NamedTuple):
    name_in_files: str
    rows: tuple[str, ...]
    goal_cell: tuple[int, int]
    step_limit: int

    def as_map(self) -> list[list[int]]:
        """1 is a wall."""
        return [[int(mark == "#") for mark in row] for row in self.rows]


U_ROWS = (
    "#####",
    "#   #",
    "### #",
    "#   #",
    "#####",
)
MEDIUM_ROWS = (
    "########",
    "#  ##  #",
    "#  #   #",
    "##   ###",
    "#  #   #",
    "# #  # #",
    "#   #  #",
    "########",
)
LARGE_ROWS = (
    "############",
    "#    #     #",
    "# ## # # # #",
    "#      #   #",
    "# #### ### #",
    "#  # #     #",
    "## # # # ###",
    "#  #   #   #",
    "############",
)
U = Maze("u-maze", U_ROWS, (3, 1), 700)
MEDIUM = Maze("big-maze", MEDIUM_ROWS, (6, 6), 1000)
LARGE = Maze("hardest-maze", LARGE_ROWS, (7, 9), 1000)


class BenchmarkTask(NamedTuple):
    maze: Maze
    many_starts: bool  # of the data; every evaluation starts in START_CELL
    many_goals: bool

    @property
    def file_name(self) -> str:
        recipe = f"noisy_multistart_{self.many_starts}_multigoal_{self.many_goals}"
        return f"Ant_maze_{self.maze.name_in_files}_{recipe}_sparse_fixed.hdf5"


TASKS = {
    "antmaze-umaze-v2": BenchmarkTask(U, False, False),
    "antmaze-umaze-diverse-v2": BenchmarkTask(U, True, True),
    "antmaze-medium-play-v2": BenchmarkTask(MEDIUM, True, False),
    "antmaze-medium-diverse-v2": BenchmarkTask(MEDIUM, True, True),
    "antmaze-large-play-v2": BenchmarkTask(LARGE, True, False),
    "antmaze-large-diverse-v2": BenchmarkTask(LARGE, True, True),
}


def is_d4rl(name: str | None) -> bool:
    """Of a task, a dataset or an environment, which share their names."""
    return name in TASKS
