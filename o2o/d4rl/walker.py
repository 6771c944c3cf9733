"""The policy that walks the generated data. `scripts/train_walker.py` trains its weights."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("walker.npz")
QUARTER_TURN = math.pi / 2
# The ant is the same after a quarter turn, but for the order of its legs and the signs of their ankles.
SIGNS = np.array([1, 1, 1, -1, 1, -1, 1, 1])  # each leg's hip, then its ankle
LEGS_FROM = [np.roll(np.arange(8), -2 * turns) for turns in range(4)]
MOTORS = np.roll(np.arange(8), 2)  # the joint of each: the actuators list the fourth leg first
JOINT_SPEED_SCALE = 3.0


class View(NamedTuple):
    """The ant as the walker sees it: from the side of its torso that is nearest the wanted direction."""

    features: NDArray[np.float32]
    joints: NDArray[np.intp]  # in the order of that side

    def for_motors(self, action: NDArray) -> NDArray[np.float64]:
        torques = np.empty(8)
        torques[self.joints] = action
        return (torques * SIGNS)[MOTORS]


def uprightness(observations: NDArray) -> NDArray:
    """The height of the torso's own vertical: 1 when it is level, and below 0 after a fall."""
    return 1 - 2 * (observations[..., 4] ** 2 + observations[..., 5] ** 2)


def _turned_back(x: float, y: float, angle: float) -> tuple[float, float]:
    cos, sin = math.cos(angle), math.sin(angle)
    return cos * x + sin * y, cos * y - sin * x


def view_of(observation: NDArray, direction: float) -> View:
    """`direction` is an angle in the plane. One gait then serves all four sides, and is learned sooner."""
    height, w, x, y, z = observation[2:7].tolist()
    speed, spin = observation[15:18].tolist(), observation[18:21].tolist()
    yaw = math.atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))
    turns = round((direction - yaw) / QUARTER_TURN)
    facing, joints = yaw + turns * QUARTER_TURN, LEGS_FROM[turns % 4]
    torso = [
        direction - facing,
        math.cos(yaw),
        math.sin(yaw),
        height,
        *_turned_back(2 * (x * z + w * y), 2 * (y * z - w * x), facing),  # where its vertical leans
        *_turned_back(speed[0], speed[1], facing),
        speed[2],
        *_turned_back(spin[0], spin[1], turns * QUARTER_TURN),  # MuJoCo gives this in the torso's frame
        spin[2],
    ]
    angles, speeds = observation[7:15] * SIGNS, observation[21:29] * SIGNS / JOINT_SPEED_SCALE
    return View(np.concatenate([torso, angles[joints], speeds[joints]], dtype=np.float32), joints)


def with_noise(action: NDArray, noise: float, random: np.random.Generator) -> NDArray[np.float32]:
    return (action + noise * random.standard_normal(8)).clip(-1, 1).astype(np.float32)


class Walker:
    """A ReLU network that gives the mean and log σ of a Gaussian, whose draw goes through tanh."""

    def __init__(self, weights: Path = WEIGHTS) -> None:
        with np.load(weights, allow_pickle=False) as arrays:
            self._layers = [(arrays[f"weight{i}"], arrays[f"bias{i}"]) for i in range(len(arrays) // 2)]

    def act(self, observation: NDArray, direction: float, random: np.random.Generator) -> NDArray[np.float64]:
        view = view_of(observation, direction)
        x = view.features
        for weight, bias in self._layers[:-1]:
            x = np.maximum(x @ weight + bias, 0)
        weight, bias = self._layers[-1]
        mean, log_std = (x @ weight + bias).reshape(2, 8)
        return view.for_motors(np.tanh(mean + np.exp(log_std) * random.standard_normal(8)))
