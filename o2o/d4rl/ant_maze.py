"""D4RL's ant and its evaluation, built from Gymnasium's model of the ant."""

from collections.abc import Sequence
from typing import Any, ClassVar
from xml.etree import ElementTree

import gymnasium as gym
import mujoco
import numpy as np
from gymnasium.envs.mujoco import MujocoEnv
from numpy.typing import ArrayLike, NDArray

from o2o.d4rl.catalogue import START_CELL

CELL_SIZE, WALL_HEIGHT = 4.0, 2.0
GOAL_RADIUS = 0.5
GOAL_SCATTER = (1.0, 0.5)  # along each axis, the goal lies two uniform draws past its cell's centre
MEAN_GOAL_OFFSET = sum(GOAL_SCATTER) / 2
PHYSICS_STEPS = 5  # for each action
START_NOISE = 0.1
# Where D4RL's model differs from Gymnasium's.
CHANGES = {
    "option": {"timestep": "0.02"},
    "default/geom": {"solref": ".02 1", "solimp": ".8 .8 .01"},
    "actuator/motor": {"gear": "30"},
}


def centre_of(cell: ArrayLike) -> NDArray[np.float64]:
    """The start cell lies at the origin. x grows with the column, and y with the row."""
    return CELL_SIZE * np.subtract(cell, START_CELL)[::-1]


def cell_at(position: NDArray) -> tuple[int, int]:
    x, y = position.tolist()
    return START_CELL[0] + round(y / CELL_SIZE), START_CELL[1] + round(x / CELL_SIZE)


class AntMaze(MujocoEnv, gym.utils.EzPickle):
    """The observation is `qpos` and `qvel`, and doesn't show the goal. Reaching that pays 1 and terminates.

    As in Gymnasium-Robotics' mazes, a reset takes the options `reset_cell` and `goal_cell`.
    """

    metadata: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "render_modes": ["human", "rgb_array", "depth_array"],
        "render_fps": 10,
    }
    reward_type = "sparse"

    def __init__(self, maze_map: Sequence[Sequence[int]], goal_cell: Sequence[int], **rendering: Any) -> None:
        gym.utils.EzPickle.__init__(self, maze_map, goal_cell, **rendering)
        self.maze_map, self.goal_cell = maze_map, goal_cell
        shape = np.array(np.shape(maze_map))
        from_above = {
            "lookat": np.append(centre_of((shape - 1) / 2), 0),
            "distance": 1.3 * CELL_SIZE * shape.max(),
            "elevation": -90.0,
        }
        space = gym.spaces.Box(-np.inf, np.inf, (29,), np.float64)
        rendering.setdefault("default_camera_config", from_above)
        super().__init__("ant.xml", PHYSICS_STEPS, space, **rendering)
        self.goal = centre_of(goal_cell)
        self._options: dict[str, Any] = {}

    def _initialize_simulation(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        root = ElementTree.parse(self.fullpath).getroot()
        for path, attributes in CHANGES.items():
            for element in root.findall(path):
                element.attrib.update(attributes)
        (world,) = root.findall("worldbody")
        size = f"{CELL_SIZE / 2} {CELL_SIZE / 2} {WALL_HEIGHT / 2}"
        for cell in np.argwhere(np.equal(self.maze_map, 1)):
            position = "{} {} {}".format(*centre_of(cell), WALL_HEIGHT / 2)
            wall = {"type": "box", "pos": position, "size": size, "conaffinity": "1", "rgba": ".42 .44 .47 1"}
            ElementTree.SubElement(world, "geom", wall)
        ElementTree.SubElement(world, "site", name="goal", size=str(GOAL_RADIUS), rgba="0 .62 .45 1")
        model = mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"))
        model.vis.global_.offwidth, model.vis.global_.offheight = self.width, self.height
        return model, mujoco.MjData(model)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float64], dict[str, Any]]:
        self._options = options or {}
        free = np.argwhere(np.not_equal(self.maze_map, 1)).tolist()
        for name, cell in self._options.items():
            if name in ("reset_cell", "goal_cell") and np.asarray(cell).tolist() not in free:
                raise ValueError(f"{name}={cell} is not a free cell of this maze.")
        return super().reset(seed=seed)

    def reset_model(self) -> NDArray[np.float64]:
        draw = self.np_random
        offset = sum(draw.uniform(0, width, 2) for width in GOAL_SCATTER)
        self.goal = centre_of(self._options.get("goal_cell", self.goal_cell)) + offset
        self.model.site("goal").pos[:2] = self.goal
        pose = self.init_qpos + draw.uniform(-START_NOISE, START_NOISE, self.model.nq)
        pose[:2] += centre_of(self._options.get("reset_cell", START_CELL))
        self.set_state(pose, draw.normal(0, START_NOISE, self.model.nv))
        return self.state_vector()

    def step(self, action: NDArray) -> tuple[NDArray[np.float64], Any, bool, bool, dict[str, Any]]:
        self.do_simulation(action, self.frame_skip)
        observation = self.state_vector()
        arrived = bool(np.hypot(*observation[:2] - self.goal) <= GOAL_RADIUS)
        if self.render_mode == "human":
            self.render()
        return observation, float(arrived), arrived, False, {"success": arrived}
