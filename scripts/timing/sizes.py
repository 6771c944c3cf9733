"""The ant's problem at `preset=paper`, for the other implementations, which may run without this package.

A test keeps these equal to the YAML files.
"""

from typing import Any

OBSERVATION_SIZE = 29
ACTION_SIZE = 8
RLPD_UPDATES = 20

PAPER: dict[str, Any] = {
    "gamma": 0.99,
    "batch_size": 256,
    "sampled_actions": 10,
    "critic": {"members": 5, "hidden": [256] * 5, "learning_rate": 3e-4, "polyak": 0.005},
    "actor": {"hidden": [256] * 3, "learning_rate": 1e-4},
    "penalty": {"weight": 5.0, "temperature": 1.0, "lowest_gap": -200.0, "target_gap": 0.8},
}
