"""A maze's cells, as (row, column), and the routes between them."""

from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from o2o.d4rl.ant_maze import CELL_SIZE, centre_of
from o2o.errors import O2OError
from o2o.tasks.instances import opened
from o2o.tasks.task import Task

Cell = tuple[int, int]
NOT_FREE = "a wall or out of bounds"


def wall_mask(maze_map: Sequence[Sequence[Any]]) -> NDArray[np.bool_]:
    """Walls alone: a map may also mark start and goal cells with letters."""
    return np.array([[entry == 1 for entry in row] for row in maze_map])


def robot_in(maze: Any) -> Any:
    """The `MujocoEnv` of an unwrapped maze."""
    return getattr(maze, "ant_env", None) or getattr(maze, "point_env", maze)


@dataclass(frozen=True)
class MazeFrame:
    """Where a maze's cells lie in the plane of its observations."""

    walls: NDArray[np.bool_]
    corner: tuple[float, float]  # the (x, y) at which row 0 and column 0 begin
    cell: tuple[float, float]  # how far x moves with a column, and y with a row

    @classmethod
    def of(cls, task: Task) -> "MazeFrame":
        with opened(task, 1) as (built,):
            inner: Any = built.env.unwrapped
        if task.env.is_d4rl:
            x, y = (centre_of((0, 0)) - CELL_SIZE / 2).tolist()
            return cls(wall_mask(inner.maze_map), (x, y), (CELL_SIZE, CELL_SIZE))
        maze, size = inner.maze, inner.maze.maze_size_scaling
        return cls(wall_mask(maze.maze_map), (-maze.x_map_center, maze.y_map_center), (size, -size))

    def in_cells(self, positions: NDArray) -> NDArray:
        """From (x, y) to (row, column), where a cell's centre is its index plus a half."""
        return ((positions - self.corner) / self.cell)[..., ::-1]

    def binned(self, positions: NDArray, bins_per_cell: int = 1, weights: NDArray | None = None) -> NDArray:
        """The count of positions in each bin, or the sum of their weights."""
        rows, columns = (bins_per_cell * size for size in self.walls.shape)
        bins = np.floor(bins_per_cell * self.in_cells(positions)).astype(np.int64)
        # Clipping puts what lies beyond the maze into its outer wall.
        flat = np.ravel_multi_index(tuple(bins.T), (rows, columns), mode="clip")
        return np.bincount(flat, weights, minlength=rows * columns).reshape(rows, columns)


def free_cells(maze_map: Sequence[Sequence[Any]]) -> list[Cell]:
    return [(int(row), int(column)) for row, column in np.argwhere(~wall_mask(maze_map))]


def check_cell(name: str, cell: Any, allowed: Collection[Cell], otherwise: str = NOT_FREE) -> Cell:
    if not isinstance(cell, list | tuple) or len(cell) != 2 or any(type(index) is not int for index in cell):
        raise O2OError(f"{name} takes cells written as [row,column], got {cell!r}.")
    if tuple(cell) not in allowed:
        raise O2OError(f"{name} names cell {list(cell)}, which is {otherwise}.")
    return cell[0], cell[1]


def check_cells(name: str, cells: Any, allowed: Collection[Cell], otherwise: str = NOT_FREE) -> list[Cell]:
    if not isinstance(cells, list):
        raise O2OError(f"{name} takes a list of cells such as [[1,1],[1,2]], got {cells!r}.")
    return sorted({check_cell(name, cell, allowed, otherwise) for cell in cells})


def routes_to(goal: Cell, cells: Collection[Cell]) -> dict[Cell, Cell]:
    """For each of `cells` that can reach `goal` through the others, the next cell on a shortest way."""
    following = {goal: goal}
    frontier = deque([goal])
    while frontier:
        row, column = frontier.popleft()
        for neighbour in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)):
            if neighbour in cells and neighbour not in following:
                following[neighbour] = (row, column)
                frontier.append(neighbour)
    return following
