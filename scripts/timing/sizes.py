"""The ant's problem at `preset=paper`, written out so that timing an update needs only torch and NumPy.

A test keeps these equal to the YAML files.
"""

from typing import Any

OBSERVATION_SIZE = 31
ACTION_SIZE = 8

PAPER: dict[str, Any] = {
    "gamma": 0.99,
    "batch_size": 256,
    "critic_updates": 1,
    "sampled_actions": 10,
    "standardize_observations": False,
    "calibrate_online": True,
    "actor_objective": "min",
    "backup": {"members": None, "entropy": False},
    "critic": {
        "members": 5,
        "hidden": [256] * 5,
        "layer_norm": False,
        "precision": "float32",
        "output_scale": None,
        "learning_rate": 3e-4,
        "polyak": 0.005,
    },
    "actor": {"hidden": [256] * 3, "learning_rate": 1e-4, "cloning_weight": 0.0},
    "entropy": {"initial_weight": 1.0, "target_per_dimension": -1.0, "learning_rate": 1e-4},
    "penalty": {
        "weight": 5.0,
        "temperature": 1.0,
        "lowest_gap": -200.0,
        "target_gap": 0.8,
        "dual_learning_rate": 3e-4,
        "backward": "sampled",
        "stride": 1,
    },
}
TRUST: dict[str, Any] = {"beta": 50.0, "gate": "target", "check": "independent", "optimism": "one_step"}
