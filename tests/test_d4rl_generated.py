"""Generated data for D4RL's tasks, and the walker that makes it."""

import math
from pathlib import Path

import h5py
import numpy as np
import pytest
import torch

import o2o
from o2o.d4rl.ant_maze import AntMaze, cell_at
from o2o.d4rl.catalogue import TASKS
from o2o.d4rl.walker import SIGNS, Walker, view_of
from o2o.data import collect
from o2o.data.d4rl_rollouts import ROW, as_d4rl_file
from o2o.tasks.maze import free_cells
from scripts import train_walker, walker_figures
from tests.d4rl_files import UMAZE
from tests.support import SHORT, typed_settings

TWO_TRAJECTORIES = (f"task={UMAZE}", "task.dataset=generated", "task.collect.steps=1402")


def columns_of(file):
    with h5py.File(file) as opened:
        return {name: opened[name][:] for name in (*ROW.names, "rewards", "terminals", "timeouts")}


def open_floor():
    ant = AntMaze([[0, 0], [0, 0]], (1, 1))
    ant.reset(seed=0)
    return ant


def test_the_walker_sees_the_same_from_all_four_sides():
    actions, seen = np.random.default_rng(0).uniform(-1, 1, (4, 8)), []
    for direction in 0.2 + math.pi / 2 * np.arange(4):
        ant = open_floor()
        ant.set_state(np.append(ant.init_qpos[:7], SIGNS * np.tile([0, 0.8], 4)), np.zeros(14))
        for action in actions:
            ant.step(view_of(ant.state_vector(), direction).for_motors(action))
        seen.append(view_of(ant.state_vector(), direction).features)
    assert np.ptp(seen, axis=0).max() < 0.05 and np.abs(seen).max() > 1


@pytest.mark.parametrize("direction", [0, 2, -2.5])
def test_it_walks_where_it_is_sent(direction):
    ant, walker, random = open_floor(), Walker(), np.random.default_rng(0)
    for _ in range(60):
        ant.step(walker.act(ant.state_vector(), direction, random))
    assert ant.state_vector()[:2] @ [math.cos(direction), math.sin(direction)] > 5


def test_the_script_trains_and_saves_the_agents_own_policy(monkeypatch):
    agent = train_walker.new_agent(28, seed=0)
    before = agent.actor.weights[0].clone()
    monkeypatch.setattr(train_walker, "new_agent", lambda *_: agent)
    monkeypatch.setattr(train_walker, "WARMUP_STEPS", 16)
    monkeypatch.setattr(train_walker, "SAVE_EVERY", 40)
    train_walker.train(Path("walkers"), steps=40, seed=0)
    assert not agent.actor.weights[0].equal(before)

    observation = open_floor().state_vector()
    view, noise = view_of(observation, 2.0), np.random.default_rng(0).standard_normal(8)
    with torch.no_grad():
        mean, log_std = (part[0].numpy() for part in agent.actor(torch.from_numpy(view.features[None])))
    saved = Walker(Path("walkers/40.npz")).act(observation, 2.0, np.random.default_rng(0))
    assert saved == pytest.approx(view.for_motors(np.tanh(mean + np.exp(log_std) * noise)), abs=1e-5)


def test_a_row_pays_if_the_next_of_its_trajectory_is_at_the_mean_goal():
    first, second = np.zeros(4, ROW), np.zeros(3, ROW)
    first["observations"][:, :2] = [[0, 8], [0.75, 8.3], [0.75, 8.2], [0.75, 8.75]]
    second["observations"][:, :2] = [0.75, 8.75]
    columns = columns_of(as_d4rl_file([first, second], 6, (3, 1)))
    assert columns["rewards"].tolist() == columns["terminals"].tolist() == [1, 0, 1, 0, 1, 1]
    assert np.flatnonzero(columns["timeouts"]).tolist() == [3]


def test_it_is_read_as_an_official_file_is_and_never_passes_for_one(capsys):
    path = Path(o2o.collect(*TWO_TRAJECTORIES))
    columns, found = columns_of(path), o2o.inspect(*TWO_TRAJECTORIES)
    assert np.flatnonzero(columns["timeouts"]).tolist() == [700, 1401]
    assert not found.problems and "misses by 0.0%" in str(found)
    official = Path(TASKS[UMAZE].file_name)
    official.write_bytes(path.read_bytes())
    as_official = o2o.inspect(f"task={UMAZE}", f"task.dataset={official}").dataset.transitions
    assert found.dataset.transitions.fingerprint == as_official.fingerprint and len(as_official) == 1400

    figures = walker_figures.figures(path)
    assert figures["arrive %"] == 100 and 1 < figures["median speed"] < 1.7
    assert 0 < figures["rewarded rows %"] < 20

    capsys.readouterr()
    brief = (*SHORT, "task.max_episode_steps=5", "offline.steps=2", "online.steps=2")
    summary, printed = o2o.train(*TWO_TRAJECTORIES, *brief, "run_dir=run"), capsys.readouterr().out
    assert "not D4RL's" in printed and "Generating" not in printed
    assert "generated" in summary["dataset"]["name"]
    assert o2o.read_report("run").tasks[0].label.startswith(f"{UMAZE} on generated")


@pytest.mark.parametrize("name", TASKS)
def test_each_task_has_the_starts_and_goals_that_its_file_is_named_for(name):
    task, settings = TASKS[name], typed_settings(f"task={name}").task
    free = free_cells(task.maze.as_map())
    goals = [tuple(cell) for cell in settings.collect.goals or free]
    assert settings.dataset == name and settings.collect.steps == 1_000_000
    assert (settings.collect.starts is None, goals == free) == (task.many_starts, task.many_goals)
    assert task.maze.goal_cell in goals and set(goals) <= set(free)


def test_a_trajectory_ends_where_it_leaves_the_covered_cells(monkeypatch):
    monkeypatch.setattr(
        Walker, "act", lambda self, seen, _, random, act=Walker.act: act(self, seen, 0, random)
    )
    covered = ("task.collect.cells=[[1,1],[1,2]]", "task.collect.steps=200")
    columns = columns_of(o2o.collect("task=antmaze-umaze-diverse-v2", *covered))
    assert {cell_at(place) for place in columns["observations"][:, :2]} == {(1, 1), (1, 2)}
    assert columns["timeouts"].sum() > 1


def test_the_goal_and_the_weights_are_part_of_the_name(monkeypatch):
    monkeypatch.setattr(collect, "_make_once", lambda name, _: name)
    names = {o2o.collect(f"task={UMAZE}", *more) for more in ([], ["task.goal=[3,2]"], ["task.start=[1,2]"])}
    assert len(names) == 2
    Path("other.npz").write_bytes(b"other")
    monkeypatch.setattr("o2o.d4rl.walker.WEIGHTS", Path("other.npz"))
    assert o2o.collect(f"task={UMAZE}") not in names
