import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

import o2o
from o2o.cli.main import main
from o2o.data import collect
from o2o.data.rollouts import RolloutPlan, roll_out
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.maze import free_cells
from tests.datasets import MIRRORED, episode, spec_of, write_minari
from tests.support import MADE_UP, SHORT, refusal

POINT = "PointMaze_UMaze-v3"


def random_episodes(env_id, prepare=lambda env: None, lag=0):
    env, episodes = gym.make(env_id, max_episode_steps=40), []
    prepare(env.unwrapped)
    env.action_space.seed(0)
    for seed in range(3):
        steps, actions = [(env.reset(seed=seed)[0], 0, False, False)], []
        while not any(steps[-1][2:]):
            actions.append(env.action_space.sample())
            steps.append(env.step(actions[-1])[:4])
        observations, rewards, terminations, truncations = map(np.array, zip(*steps, strict=True))
        flags = {"terminations": terminations[1:], "truncations": truncations[1:]}
        actions = np.roll(actions, lag, axis=0)
        episodes.append(
            EpisodeBuffer(observations=observations, actions=actions, rewards=rewards[1:], infos={}, **flags)
        )
    return write_minari(episodes, spec_of(env_id))


def inspect(path, *overrides):
    return o2o.inspect("task=custom", f"task.dataset={path}", *overrides)


def test_it_describes_a_maze_and_draws_its_coverage(capsys):
    main(["inspect", "task.collect.steps=600", "task.collect.cells=[[1,1],[1,2]]"])
    output = capsys.readouterr().out
    for expected in (
        "success rate  100.0%",
        "reward range  0 to 1",
        "replay as recorded",
        "cut and repaired nothing",
    ):
        assert expected in output
    first, second = (line.split() for line in output.splitlines()[-4:-2])
    assert float(first[1][5:] or first[2]) + float(first[3]) == pytest.approx(100, abs=0.11)
    assert second == ["2", "#" * 15, ".#####"]


def test_it_reports_what_loading_cut():
    text = str(
        inspect(write_minari([episode(POINT, [0, 1, 1]), episode(POINT, [0])], spec_of(POINT)), MADE_UP)
    )
    assert "transitions   3" in text and "success rate  50.0%" in text
    assert "1 steps cut after an episode's first success" in text


def test_generated_ant_data_replays():
    inspection = o2o.inspect("task=antmaze-umaze", "task.dataset=generated", "task.collect.steps=900")
    assert "200 of 200 sampled transitions replay" in str(inspection)
    assert inspection.problems == []


@pytest.mark.parametrize(
    "env_id", ["Pendulum-v1", "Hopper-v5", "HalfCheetah-v5", "Walker2d-v5", "Swimmer-v5"]
)
@pytest.mark.parametrize("lag", [0, 1])
def test_true_data_replays_and_shifted_rows_do_not(env_id, lag):
    assert ("don't replay" in "".join(inspect(random_episodes(env_id, lag=lag)).problems)) == (lag == 1)


def test_another_robot_is_refused_until_it_is_accepted_and_then_the_run_says_so():
    path = random_episodes("Hopper-v5", lambda env: env.model.actuator_gear.__imul__(0.8))
    data = ("task=custom", f"task.dataset={path}", *SHORT, "run_dir=run")
    for command in ("inspect", "train"):
        assert re.search(
            r"don't replay as recorded, at episode 0 step.*task.accept=\[replay", refusal(command, *data)
        )
    assert not Path("run").exists()
    recorded = o2o.train(*data, "online.steps=0", "task.accept=[replay,rewards,walls]")["dataset"]
    assert recorded["accepted"][0] == "replay" and "don't replay as recorded" in recorded["problems"][0]
    assert o2o.train(*data, "online.steps=2")["dataset"] == recorded  # it goes on as it began


def test_data_from_other_walls_than_its_metadata_claims_is_caught():
    env = EnvRecipe(id=POINT, max_episode_steps=300, kwargs={"maze_map": MIRRORED, "continuing_task": False})
    plan = RolloutPlan(env=env, cells=free_cells(MIRRORED), trips=[((1, 3), (3, 3))], noise=0.1, seed=0)
    inspection = inspect(write_minari(roll_out(plan, range(collect.EPISODES_PER_JOB)), spec_of(POINT)))
    assert "inside the walls" in inspection.problems[0]


def test_an_environment_that_cannot_be_replayed_says_so():
    import tests.own_env  # noqa: F401

    inspection = inspect(write_minari([episode("Slider-v0", [1, 2])], spec_of("Slider-v0")))
    assert "not checked" in str(inspection)
    assert inspection.problems == []


def test_it_states_recorded_successes_and_episodes_past_the_limit():
    episodes = [episode("Pendulum-v1", [-1] * 9) for _ in range(4)]
    for index, each in enumerate(episodes):
        each.infos["success"] = np.arange(10) == 9 + index
    text = str(inspect(write_minari(episodes, spec_of("Pendulum-v1", max_episode_steps=5)), MADE_UP))
    assert "success rate  25.0%" in text and "4 episodes run past the limit of 5 steps, to at most 9" in text
