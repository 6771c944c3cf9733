"""The quirks of Minari's maze datasets."""

import numpy as np
import pytest
import torch

from o2o import O2OError
from o2o.tasks.maze import wall_mask
from o2o.tasks.task import TaskEnv
from o2o.training.preparation import describe_problem, fill_replay
from tests.datasets import MIRRORED, edit_metadata, episode, load, spec_of, write_minari
from tests.support import CPU, refusal, typed_settings

ANT, POINT = "AntMaze_UMaze-v4", "PointMaze_UMaze-v3"
ANT_TASKS = ["antmaze-umaze", "custom"]


@pytest.mark.parametrize("task", ANT_TASKS)
def test_an_episode_ends_at_its_first_success(task):
    dataset = load(write_minari([episode(ANT, [0, 0, 1, 1, 1])], spec_of(ANT)), task=task)
    assert dataset.transitions.raw_rewards.tolist() == [0, 0, 1]
    assert dataset.transitions.terminals.tolist() == [False, False, True]
    assert dataset.task.env.kwargs["continuing_task"] is False
    assert "2 steps cut after an episode's first success." in dataset.notes


def test_the_ant_sees_position_then_observation_then_goal():
    stored = episode(ANT, [1])
    stored.observations["achieved_goal"][:] = 7
    dataset = load(write_minari([stored], spec_of(ANT)), task="antmaze-umaze")
    assert dataset.transitions.observations[0].tolist() == [7] * 2 + [0] * 27 + [0.5] * 2


def test_rewards_are_transformed_once_and_before_the_returns():
    path = write_minari([episode(ANT, [0, 1, 1]), episode(ANT, [0, 0, 0])], spec_of(ANT))
    dataset = load(path, task="antmaze-umaze")
    rows = fill_replay(dataset, 0.99, typed_settings().online, CPU).gather(torch.arange(5), 0.99)
    assert rows.reward.tolist() == [-5, 5, -5, -5, -5]
    assert rows.discount.tolist() == pytest.approx([0.99, 0, 0.99, 0.99, 0.99])
    assert rows.return_to_go.tolist() == pytest.approx([-0.05, 5, -500, -500, -500])
    assert describe_problem(dataset, 0.99).value_range == pytest.approx((-500, 5))


def test_success_on_the_last_step_is_terminal_though_also_truncated():
    stored = episode(ANT, [0, 1], terminations=np.array([False, True]), truncations=np.array([False, True]))
    assert load(write_minari([stored], spec_of(ANT))).transitions.terminals.tolist() == [False, True]


@pytest.mark.parametrize("task", ANT_TASKS)
def test_mirrored_evaluation_walls_give_way_to_the_collection_walls(task):
    path = write_minari([episode(ANT, [1])], spec_of(ANT), evaluation=spec_of(ANT, maze_map=MIRRORED))
    dataset = load(path, task=task)
    walls = wall_mask(TaskEnv(dataset.task).env.unwrapped.maze.maze_map)
    assert walls[2].tolist() == [True, True, True, False, True]
    assert any("using the collection walls" in note for note in dataset.notes)


def test_marked_cells_alone_are_not_other_walls():
    marked = [[1, 1, 1, 1, 1], [1, "g", 0, 0, 1], [1, 1, 1, 0, 1], [1, "r", 0, 0, 1], [1, 1, 1, 1, 1]]
    dataset = load(write_minari([episode(ANT, [1])], spec_of(ANT), evaluation=spec_of(ANT, maze_map=marked)))
    assert dataset.notes == []
    assert dataset.task.env.kwargs["maze_map"] == marked


@pytest.mark.parametrize("task", ["pointmaze-umaze", "custom"])
def test_the_first_row_of_a_point_episode_takes_its_own_goal(task):
    stored = episode(POINT, [0, 0, 1])
    stored.observations["desired_goal"][:] = [[1, 1], [2, 2], [2, 2], [2, 2]]
    data = load(write_minari([stored], spec_of(POINT)), task=task).transitions
    assert data.observations[:, -2:].tolist() == [[2, 2]] * 3
    assert data.terminals.tolist() == [False, False, True]


@pytest.mark.parametrize("task", ["pointmaze-umaze", "custom"])
def test_the_point_datas_endless_limit_is_not_used(task):
    path = write_minari([episode(POINT, [1])], spec_of(POINT))
    edit_metadata(path, spec={"max_episode_steps": 1e6})
    assert load(path, task=task).task.env.max_episode_steps == 300


@pytest.mark.parametrize(
    ("env_id", "task", "cause"),
    [
        (POINT, "antmaze-umaze", "comes from PointMaze_UMaze-v3"),
        (ANT, "antmaze-medium-play", "other walls"),
        ("AntMaze_UMaze-v5", "antmaze-umaze", r"observation \(105,\)"),
    ],
)
def test_data_from_another_robot_or_maze_is_refused(env_id, task, cause):
    with pytest.raises(O2OError, match=cause):
        load(write_minari([episode(env_id, [1])], spec_of(env_id)), task=task)


def test_dense_rewards_are_not_mistaken_for_successes():
    dense = "PointMaze_UMazeDense-v3"
    path = write_minari([episode(dense, [0.1, 0.2, 0.3])], spec_of(dense))
    with pytest.raises(O2OError, match=r"must be 0 or 1, but episode 0 step 0 has 0\.1"):
        load(path, task="pointmaze-umaze")
    assert load(path).transitions.terminals.tolist() == [False] * 3


def test_sparse_data_with_no_reward_is_refused():
    path = write_minari([episode(ANT, [0, 0])] * 2, spec_of(ANT))
    made_up = (f"task.dataset={path}", "task.accept=[walls,replay]")
    assert "the rewards are all 0" in refusal("train", "task=antmaze-umaze", *made_up)
