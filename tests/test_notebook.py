"""Arrays, a factory and a dict of settings, with no file to write."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import o2o
from tests.recordings import pendulum, pendulum_data, random_steps, save_pendulum
from tests.support import SHORT, composed, final_state, refusal, same


def test_arrays_and_a_factory_train_as_a_file_and_an_id_do():
    data = {name: column.copy() for name, column in pendulum_data().items()}
    summary = o2o.train(*SHORT, {"run_dir": Path("lent")}, data=data, env=pendulum)
    o2o.train(*SHORT, *save_pendulum(), "run_dir=filed")
    assert same(final_state("lent"), final_state("filed"))
    assert all(np.array_equal(data[name], column) for name, column in pendulum_data().items())
    assert o2o.evaluate("lent", env=pendulum)["score"] == summary["final_score"]

    assert "env=" in refusal("eval", "lent")
    assert "data=" in refusal("resume", "lent", "online.steps=61")
    o2o.resume("lent", {"online.steps": 61}, data=data, env=pendulum)
    assert final_state("lent")["step"] == 61


def test_tensors_lists_and_episodes_are_the_same_data():
    def fingerprint(data):
        return o2o.inspect(data=data, env=pendulum).dataset.transitions.fingerprint

    data = pendulum_data()
    episodes = [{name: data[name][start : start + 20] for name in data} for start in range(0, 400, 20)]
    forms = (
        {k: torch.tensor(v) for k, v in data.items()},
        {k: v.tolist() for k, v in data.items()},
        episodes,
    )
    assert set(map(fingerprint, forms)) == {fingerprint(data)}


def test_observations_may_be_a_dict_for_each_step():
    flat = random_steps(gym.make("FetchReach-v4"), 100)
    data = {name: column for name, column in flat.items() if "/" not in name}
    for group in ("observations", "next_observations"):
        parts = {name.partition("/")[2]: flat[name] for name in flat if name.startswith(f"{group}/")}
        data[group] = [{name: part[row] for name, part in parts.items()} for row in range(100)]
    found = (o2o.inspect("task.env_id=FetchReach-v4", data=each).dataset.transitions for each in (flat, data))
    assert len({transitions.fingerprint for transitions in found}) == 1


def test_a_dict_of_settings_is_the_words_that_would_be_typed():
    settings = {
        "algo": "iql",
        "algo.critic": {"hidden": (8, np.int64(4)), "layer_norm": True, "output_scale": None},
        "offline": {"steps": 1e6},
        "algo.critic.learning_rate": np.float64(1e-5),
        "wandb.group": "it's a, b=[c]",
    }
    words = "algo=iql algo.critic.hidden=[8,4] algo.critic.layer_norm=true algo.critic.output_scale=null"
    words += " offline.steps=1e6 algo.critic.learning_rate=1e-5"
    assert (
        composed(settings).resolved() == composed(*words.split(), 'wandb.group="it\'s a, b=[c]"').resolved()
    )


@pytest.mark.parametrize(
    ("overrides", "lent", "cause"),
    [
        ((), {"data": "data.npz"}, "dict of arrays"),
        ((), {"data": {"rewards": [[1], [2, 3]]}}, "rewards is not an array"),
        ((), {"data": {"rewards": [1]}, "env": pendulum}, "no observations or actions"),
        ((), {"env": "Pendulum-v1"}, "must be a function"),
        ((), {"env": lambda: 3}, "gymnasium.Env"),
        ((), {"env": lambda: 1 / 0}, "ZeroDivisionError"),
        (("task.max_episode_steps=21",), {"data": pendulum_data(), "env": pendulum}, "exceed the 20 steps"),
        (("task.dataset=x.npz",), {"data": {}}, "not both"),
        (({"algo.gama": 1},), {}, "Did you mean algo.gamma"),
        (({"seed": object()},), {}, "seed must be a number"),
    ],
)
def test_what_is_wrong_is_named(overrides, lent, cause):
    with pytest.raises(o2o.O2OError, match=cause):
        o2o.train(*overrides, **lent)
    assert not [name for name in gym.registry if name.startswith("factory/")]
