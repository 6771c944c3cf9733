"""Draws a maze from above, from the simulator's own geometry. It needs neither OpenGL nor a display."""

from typing import Any, cast

import mujoco
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from o2o.d4rl.ant_maze import GOAL_RADIUS as D4RL_GOAL_RADIUS
from o2o.tasks.maze import MazeFrame, robot_in
from o2o.tasks.task import MAZE_GOAL_RADIUS, FixedGoal, TaskEnv

WIDTH, CAPTION_HEIGHT = 640, 28  # pixels
OVERSAMPLING = 2  # Pillow draws without antialiasing
FLOOR, WALL, GOAL, TRAIL, LIMB, BODY = "#f7f7f4", "#6b7078", "#009e73", "#56b4e9", "#8f3f00", "#d55e00"


class MazeView:
    def __init__(self, env: TaskEnv) -> None:
        self._env, self._fixed_goal = cast(Any, env.env.unwrapped), env.task.goal
        self._goal_radius = D4RL_GOAL_RADIUS if env.task.env.is_d4rl else MAZE_GOAL_RADIUS
        robot = robot_in(self._env)
        self._model, self._data = robot.model, robot.data
        self._posed = mujoco.MjData(self._model)

        self._frame = MazeFrame.of(env.task)
        rows, columns = self._frame.walls.shape
        cell = 2 * (WIDTH // columns // 2) * OVERSAMPLING  # video codecs want even sizes
        self._cell, self._scale = cell, cell / self._frame.cell[0]
        self._maze = Image.new("RGB", (columns * cell, rows * cell + CAPTION_HEIGHT * OVERSAMPLING), FLOOR)
        pen = ImageDraw.Draw(self._maze)
        for row, column in np.argwhere(self._frame.walls):
            pen.rectangle([column * cell, row * cell, (column + 1) * cell, (row + 1) * cell], WALL)
        self._font = ImageFont.load_default(16)
        self._trail: list[tuple[float, float]] = []

    def _pixel(self, position: NDArray) -> tuple[float, float]:
        y, x = self._cell * self._frame.in_cells(position[:2])
        return float(x), float(y)

    def draw(self, step: int, caption: str) -> NDArray[np.uint8]:
        # The simulator's own positions lag a substep behind, and updating them there could disturb it.
        self._posed.qpos[:] = self._data.qpos
        mujoco.mj_kinematics(self._model, self._posed)
        parts = np.flatnonzero(self._model.geom_bodyid)  # the floor and the walls belong to body 0
        self._trail = [*(self._trail if step else []), self._pixel(self._posed.geom_xpos[parts[0]])]

        image = self._maze.copy()
        pen = ImageDraw.Draw(image)
        goal = self._fixed_goal or FixedGoal(self._env.goal, self._goal_radius)
        pen.circle(self._pixel(np.array(goal.position)), goal.radius * self._scale, GOAL)
        pen.line(self._trail, TRAIL, 2 * OVERSAMPLING)
        for part in parts[::-1]:  # the torso comes first, and is drawn on top
            self._draw_part(pen, part)
        image = image.reduce(OVERSAMPLING)
        ImageDraw.Draw(image).text((8, image.height - CAPTION_HEIGHT / 2), caption, "black", self._font, "lm")
        return np.asarray(image)

    def _draw_part(self, pen: ImageDraw.ImageDraw, part: int) -> None:
        """A sphere, or a capsule: a line along its own z axis with round ends."""
        radius, half_length, _ = self._model.geom_size[part]
        is_limb = self._model.geom_type[part] == mujoco.mjtGeom.mjGEOM_CAPSULE
        reach = is_limb * half_length * self._posed.geom_xmat[part].reshape(3, 3)[:, 2]
        ends = [self._pixel(self._posed.geom_xpos[part] + sign * reach) for sign in (-1, 1)]
        color = LIMB if is_limb else BODY
        pen.line(ends, color, round(2 * radius * self._scale))
        for end in ends:
            pen.circle(end, radius * self._scale, color)
