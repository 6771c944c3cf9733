"""Mazes whose one goal is fixed and unseen."""

import numpy as np
import pytest

import o2o
from o2o.cli.main import main
from o2o.data.controllers import steer_point
from o2o.data.load import load_dataset
from o2o.tasks.task import FixedGoal, TaskEnv
from tests.datasets import episode, load, spec_of, write_minari
from tests.support import SHORT, refusal, typed_settings

ANT, SINGLE = "AntMaze_UMaze-v4", "task.single_goal=true"
ANT_GOAL = np.array([-4, 4])  # the centre of cell [1,1]
TINY = (*SHORT, "task.collect.steps=3000", "task.max_episode_steps=25")  # enough to meet the goal


def walk(distances, rewards=None, **options):
    """An ant's episode at these distances east of the goal."""
    stored = episode(ANT, rewards or [0] * (len(distances) - 1), **options)
    stored.observations["achieved_goal"][:] = ANT_GOAL + np.outer(distances, [1, 0])
    return stored


def relabelled(*episodes):
    return load(write_minari(list(episodes), spec_of(ANT)), SINGLE, task="antmaze-umaze")


def generated(*overrides):
    return load_dataset(typed_settings(*TINY, *overrides).task, workers=1)


def test_an_episode_that_passes_through_the_goal_is_split_and_keeps_its_way_back():
    dataset = relabelled(walk([3, 1.1, 0.9, 0.2, 1.5, 2, 1, 0]))
    data = dataset.transitions
    assert (data.observations[:, 0] + 4).tolist() == pytest.approx([3, 1.1, 1.5, 2])
    assert (data.next_observations[:, 0] + 4).tolist() == pytest.approx([1.1, 0.9, 2, 1])
    assert data.raw_rewards.tolist() == data.terminals.tolist() == [0, 1, 0, 1]
    assert data.episode_ends.tolist() == [2, 4]
    assert data.returns_to_go(dataset.task, 0.99).tolist() == pytest.approx([-0.05, 5, -0.05, 5])
    assert "3 steps dropped that start within it, where every episode is over." in dataset.notes


def test_the_data_s_own_goals_pay_nothing_end_nothing_and_cut_nothing():
    dataset = relabelled(walk([8, 7, 6, 5], [0, 1, 1]), walk([5, 6], [1], terminated=True), walk([2, 0]))
    data = dataset.transitions
    assert data.raw_rewards.tolist() == data.terminals.tolist() == [0, 0, 0, 0, 1]
    assert data.episode_ends.tolist() == [3, 4, 5]
    assert data.returns_to_go(dataset.task, 0.99).tolist() == pytest.approx([-500] * 4 + [5])
    assert dataset.success_rate == pytest.approx(1 / 3)


def test_the_goal_leaves_the_observation():
    dataset = relabelled(walk([2, 0]))
    assert dataset.transitions.observations.tolist() == [[-2, 4] + [0] * 27]
    assert dataset.task.goal == FixedGoal([-4, 4], 1.0)
    assert TaskEnv(dataset.task).reset(0).shape == (29,)


def test_the_environment_pays_as_the_data_was_relabelled_wherever_the_maze_puts_its_own_goal():
    task = generated(SINGLE, "task.start=[1,3]", "task.max_episode_steps=300").task
    assert task.goal == FixedGoal([-1, 1], 0.45)
    env = TaskEnv(task)
    for seed in range(10):
        observation, steps = env.reset(seed), []
        while not (steps and steps[-1].episode_over):
            steps.append(env.step(steer_point(observation[2:], [-1, 1] - observation[:2], 0)))
            observation = steps[-1].observation
        near = [np.hypot(*(step.observation[:2] - [-1, 1])) <= 0.45 for step in steps]
        assert near == [False] * (len(steps) - 1) + [True]
        assert [(step.raw_reward, step.terminal, step.success) for step in steps] == [(n, n, n) for n in near]


def test_both_forms_share_their_generated_data():
    plain, single = generated(), generated(SINGLE)
    assert single.name == plain.name and plain.task.goal is None
    outside = np.hypot(*(plain.transitions.observations[:, :2] - [-1, 1]).T) > 0.45
    assert np.array_equal(single.transitions.observations, plain.transitions.observations[outside, :6])


def test_a_run_evaluates_films_and_reports_as_a_task_of_its_own(capsys):
    summary = o2o.train(*TINY, SINGLE, "run_dir=both/single")
    o2o.train(*TINY, "run_dir=both/plain")
    assert o2o.evaluate("both/single", "video=single.gif")["score"] == summary["final_score"]
    policy = o2o.load_policy("both/single")
    seen = policy.task.env.make().reset(seed=0)[0]
    assert np.array_equal(policy(seen), policy(seen | {"desired_goal": np.zeros(2)}))
    main(["report", "both"])
    assert "pointmaze-umaze, single goal" in capsys.readouterr().out
    assert "goal" in refusal("train", *TINY, "run_dir=both/single")
    online = [word for word in TINY if not word.startswith("offline.")]
    assert "trained with task.single_goal=true" in refusal("train", *online, "init_from=both/single")


def test_a_start_at_the_goal_is_refused_as_such():
    assert "are the same cell, [1, 1]" in refusal("train", *TINY, "task.start=[1,1]")


def test_data_that_never_reaches_the_goal_is_refused():
    with pytest.raises(o2o.O2OError, match=r"reaches the single goal in cell \[1, 1\]"):
        relabelled(walk([4, 3, 2]))


def test_only_a_named_maze_has_a_single_goal():
    assert "task.single_goal applies to the named mazes" in refusal("train", "task=custom", SINGLE)
