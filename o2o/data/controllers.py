"""Scripted controllers that steer the point and the ant along an offset in the plane."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Controller = Callable[[NDArray, NDArray, int], NDArray]


def steer_point(observation: NDArray, offset: NDArray, step: int) -> NDArray:
    return (10 * offset - observation[2:4]).clip(-1, 1)


LEG_POSITIONS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) / np.sqrt(2)
LEG_TANGENTS = LEG_POSITIONS @ np.array([[0, 1], [-1, 0]])
LEG_PHASES = np.array([0, np.pi, 0, np.pi])
ANKLE_SIGNS = np.array([1, -1, -1, 1])

# From a cross-entropy search for speed along a changing heading, with a level torso, under action noise.
RADIANS_PER_STEP = 0.77
HIP_SWING = 0.72
ANKLE_REST = 0.49
ANKLE_LIFT = 0.36
ANKLE_LAG = 2.4
ANKLE_PUSH = 0.26
STIFFNESS = 1.68
DAMPING = 0.18


def steer_ant(observation: NDArray, offset: NDArray, step: int) -> NDArray:
    """A trot, tracked by a PD law. The ant walks in any direction without turning."""
    w, x, y, z = observation[1:5]
    yaw = np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    heading = np.arctan2(offset[1], offset[0]) - yaw
    direction = np.array([np.cos(heading), np.sin(heading)])
    phase = RADIANS_PER_STEP * step + LEG_PHASES
    hips = HIP_SWING * (LEG_TANGENTS @ direction) * np.sin(phase)
    push = ANKLE_PUSH * (LEG_POSITIONS @ direction) * np.sin(phase)
    ankles = ANKLE_SIGNS * (ANKLE_REST + ANKLE_LIFT * np.sin(phase - ANKLE_LAG) - push)
    targets = np.stack([hips, ankles], axis=1).ravel()
    torque = STIFFNESS * (targets - observation[5:13]) - DAMPING * observation[19:27]
    return np.roll(torque, 2).clip(-1, 1)  # the actuators list the fourth leg first


def controller_for(env_id: str) -> Controller:
    return steer_ant if env_id.startswith("AntMaze") else steer_point
