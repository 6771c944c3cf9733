"""A whole run, from arrays to its summary, learns online what its data could not teach."""

import gymnasium as gym
import numpy as np
import pytest

import o2o
from scripts.mediocre import record
from tests.support import SMALL_NETS


class Dial(gym.Env):
    """Pays 1 for an action of 0.4. The data knows only a lower peak, which pays 0.1 at −0.6."""

    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        return self.position, {}

    def step(self, action):
        self.position = 0.9 * self.position
        reward = np.interp(action[0], [-1, -0.6, -0.2, 0.4, 1], [0, 0.1, 0, 1, 0])
        return self.position, reward, False, False, {}


def dial():
    return gym.wrappers.TimeLimit(Dial(), 5)


@pytest.mark.parametrize("sees_its_steps", [True, False])
def test_fine_tuning_raises_the_score_but_not_by_more_updates_on_the_data_alone(sees_its_steps):
    data = record(dial(), lambda _: np.full(1, -0.6), 0.15, 200)
    settings = {
        "offline.steps": 60,
        "online": {"steps": 500, "steps_per_update": 1, "warmup_steps": 60, "warmup_policy": "random"},
        "eval": {"every": 500, "episodes": 2},
        "algo": {"gamma": 0.5, "critic.learning_rate": 0.01, "actor.learning_rate": 0.01},
        "replay.offline_ratio": 0.5 if sees_its_steps else 1.0,
    }
    summary = o2o.train(*SMALL_NETS, "device=cpu", "workers=1", "report=false", settings, data=data, env=dial)
    assert summary["offline_score"] < 1
    assert summary["final_score"] > 3.5 if sees_its_steps else summary["final_score"] < 1
