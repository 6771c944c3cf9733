"""Mazes that differ online from their data, and the maps of what the check trusts."""

from pathlib import Path

import numpy as np
import pytest

import o2o
from o2o.tasks.maze import MazeFrame
from o2o.tasks.task import TaskEnv
from tests.support import TINY, TINY_ONLINE, read_metrics

SHORTCUT = "task.change.open=[[2,1]]"


def task_of(run_dir):
    return o2o.load_policy(run_dir).task


def path_of(task, action, steps):
    env = TaskEnv(task)
    env.reset(0)
    return np.array([env.step(np.array(action)).observation[:2] for _ in range(steps)])


def test_walls_change_online_while_the_data_stays(finished_run, capsys):
    summary = o2o.train(*TINY, SHORTCUT, "task.change.close=[[2,3]]", "task.start=[3,1]", "run_dir=run")
    assert summary["dataset"] == o2o.train(*TINY, f"run_dir={finished_run}")["dataset"]
    assert not capsys.readouterr().err
    frame = MazeFrame.of(task_of("run"))
    assert frame.walls[2].tolist() == [True, False, True, True, True]
    assert frame.in_cells(path_of(task_of("run"), [0.0, 1.0], 50))[-1, 0] < 2  # straight up, through the gap


def test_weak_actuators_scale_each_action_and_take_any_pretraining(finished_run):
    arguments = (*TINY_ONLINE, "task.change.actuators=0.5", f"init_from={finished_run}", "run_dir=run")
    o2o.train(*arguments, "online.steps=0")
    o2o.train(*arguments)
    weak, plain = task_of("run"), task_of(finished_run)
    assert np.array_equal(path_of(weak, [1.0, 0.0], 10), path_of(plain, [0.5, 0.0], 10))
    assert not np.array_equal(path_of(weak, [1.0, 0.0], 10), path_of(plain, [1.0, 0.0], 10))
    assert o2o.evaluate("run")["eval/length"] == read_metrics("run")[-1]["eval/length"]


def test_positions_fall_in_their_cells(finished_run):
    frame = MazeFrame.of(task_of(finished_run))
    positions = np.array([[-1.0, 1.0], [-1.1, 0.9], [1.4, -1.4]])
    assert frame.in_cells(positions)[0].tolist() == [1.5, 1.5]
    sums = frame.binned(positions, 3, np.array([1.0, 2.0, 4.0]))
    assert (sums[4, 4], sums[11, 11], sums.sum()) == (3, 4, 7)


def test_a_map_is_drawn_at_the_hand_over_and_at_each_online_evaluation(finished_run):
    maps = [np.load(path) for path in sorted((finished_run / "maps").iterdir())]
    assert [int(drawn["step"]) for drawn in maps] == [0, 20, 40, 60]
    last, visited = maps[-1], maps[-1]["visits"] > 0
    assert last["visits"].sum() == 2 * read_metrics(finished_run)[-1]["eval/length"]
    assert not visited[np.kron(last["walls"], np.ones((3, 3))) > 0].any()
    assert np.array_equal(np.isfinite(last["sigma"]), visited)
    assert np.floor(last["goal"]).tolist() == [1, 1]
    assert read_metrics(finished_run)[-1]["eval/success"] == 0  # so every rollout is worth −5/(1 − γ)
    assert (last["reference"] - last["error"])[visited] == pytest.approx(-500, abs=0.01)


@pytest.mark.parametrize(("beta", "trusted"), [("0", 0), ("inf", 1)])
def test_the_maps_follow_beta_and_an_extended_run_drops_its_old_end(beta, trusted):
    for steps in (5, 20):
        o2o.train(*TINY, f"algo.beta={beta}", f"online.steps={steps}", "run_dir=run")
    paths = sorted(Path("run/maps").iterdir())
    assert [int(np.load(path)["step"]) for path in paths] == [0, 20]
    assert np.nanmean(np.load(paths[-1])["trusted"]) == trusted
