"""D4RL's AntMaze v2 environments."""

import pickle

import gymnasium as gym
import mujoco
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from tests.support import run_command

# The goal cell's centre, and the time limit.
FACTS = {
    "umaze": ((0, 8), 700),
    "umaze-diverse": ((0, 8), 700),
    "medium-play": ((20, 20), 1000),
    "medium-diverse": ((20, 20), 1000),
    "large-play": ((32, 24), 1000),
    "large-diverse": ((32, 24), 1000),
}


def make(name="umaze"):
    return gym.make(f"o2o.d4rl:antmaze-{name}-v2")


def test_anyone_can_make_one_without_torch():
    program = (
        "import sys, gymnasium; gymnasium.make('o2o.d4rl:antmaze-umaze-v2').reset(); print(*sys.modules)"
    )
    code, output = run_command(python=("-c", program))
    assert code == 0 and not {"torch", "mujoco_py", "hydra"} & set(output.split())


@pytest.mark.filterwarnings("ignore:.*infinity")
def test_it_keeps_gymnasiums_contract():
    env = make().unwrapped
    check_env(env, skip_render_check=True)
    assert np.array_equal(pickle.loads(pickle.dumps(env)).reset(seed=3)[0], env.reset(seed=3)[0])


def test_it_steps_as_d4rls_own_model_does():
    """The figures are those of D4RL's ant.xml under MuJoCo 3.4, at 30 times these actions."""
    env = make().unwrapped
    mujoco.mj_resetData(env.model, env.data)
    for step in range(20):
        observation = env.step(np.sin(step + np.arange(8)))[0]
    assert observation[[0, 1, 2, 7, 8]] == pytest.approx(
        [-0.39235, -0.08158, 0.68608, -0.02883, 1.28547], abs=2e-3
    )


@pytest.mark.parametrize("name", FACTS)
def test_each_reset_starts_at_the_origin_and_draws_a_goal(name):
    env, (centre, limit) = make(name), FACTS[name]
    starts, goals = zip(*((env.reset(seed=seed)[0], env.unwrapped.goal) for seed in range(300)), strict=True)
    starts, offsets = np.array(starts), np.array(goals) - centre
    assert env.spec.max_episode_steps == limit and starts.shape[1] == 29
    assert 0.09 < np.abs(starts[:, :2]).max() <= 0.1 and starts[:, 15:].std() == pytest.approx(0.1, rel=0.05)
    assert offsets.min() >= 0 and offsets.max() <= 1.5
    assert (offsets.mean(), offsets.var()) == pytest.approx((0.75, 1.25 / 12), rel=0.1)


@pytest.mark.parametrize(("distance", "arrives"), [(0.45, True), (0.55, False)])
def test_only_the_goal_pays_and_terminates_even_for_an_ant_on_its_back(distance, arrives):
    env = make()
    env.reset(seed=0)
    ant = env.unwrapped
    pose = np.r_[ant.goal[0] - distance, ant.goal[1], 1.5, 0, 1, 0, 0, ant.init_qpos[7:]]
    ant.set_state(pose, np.zeros(14))
    assert env.step(np.zeros(8))[1:] == (float(arrives), arrives, False, {"success": arrives})


def test_the_walls_stand_where_the_map_has_them():
    model = make().unwrapped.model
    walls = model.geom_type == mujoco.mjtGeom.mjGEOM_BOX
    places = model.geom_pos[walls].tolist()
    assert (model.geom_size[walls] == [2, 2, 1]).all() and len(places) == 18
    assert [0, 4, 1] in places and [4, 4, 1] in places and [8, 4, 1] not in places


@pytest.mark.parametrize("options", [{"reset_cell": (0, 0)}, {"goal_cell": [9, 9]}])
def test_a_cell_in_a_wall_or_outside_is_refused(options):
    with pytest.raises(ValueError, match="not a free cell"):
        make().reset(options=options)
