"""A maze's cells, as (row, column), and the routes between them."""

from collections import deque
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from o2o.errors import O2OError

Cell = tuple[int, int]


def wall_mask(maze_map: Sequence[Sequence[Any]]) -> NDArray[np.bool_]:
    """Walls alone: a map may also mark start and goal cells with letters."""
    return np.array([[entry == 1 for entry in row] for row in maze_map])


def free_cells(maze_map: Sequence[Sequence[Any]]) -> list[Cell]:
    return [(int(row), int(column)) for row, column in np.argwhere(~wall_mask(maze_map))]


def check_cell(name: str, cell: Any, allowed: Collection[Cell]) -> Cell:
    if not isinstance(cell, list | tuple) or len(cell) != 2 or any(type(index) is not int for index in cell):
        raise O2OError(f"{name} takes cells written as [row,column], got {cell!r}.")
    if tuple(cell) not in allowed:
        raise O2OError(f"{name} names cell {list(cell)}, which is a wall or out of bounds.")
    return cell[0], cell[1]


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
