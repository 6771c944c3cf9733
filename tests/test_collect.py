import os
import resource
import tempfile
from pathlib import Path

import minari
import numpy as np
import pytest

import o2o
from o2o.d4rl.catalogue import TASKS
from o2o.data import collect
from o2o.settings.files import CONFIG_DIR
from o2o.tasks.task import TaskEnv
from tests.datasets import load
from tests.support import launch, refusal

MAZES = sorted(path.stem for path in (CONFIG_DIR / "task").glob("*maze*.yaml") if path.stem not in TASKS)


def cells_visited(dataset):
    maze = TaskEnv(dataset.task).env.unwrapped.maze
    return {tuple(maze.cell_xy_to_rowcol(xy).tolist()) for xy in dataset.transitions.next_observations[:, :2]}


@pytest.mark.parametrize("task", MAZES)
def test_every_maze_has_data_and_evaluates_where_it_should(task):
    dataset = load("generated", "task.collect.steps=900", task=task)
    assert len(MAZES) == 9
    assert len(dataset.transitions) >= 900
    assert dataset.transitions.terminals.any()

    size = task.split("-")[1]
    limits = {"umaze": 700} if task.startswith("ant") else {"umaze": 300, "medium": 600, "large": 800}
    assert dataset.task.env.max_episode_steps == limits.get(size, 1000)
    env = TaskEnv(dataset.task)
    observation, cell_of = env.reset(0), env.env.unwrapped.maze.cell_xy_to_rowcol
    assert cell_of(observation[-2:]).tolist() == {"umaze": [1, 1], "medium": [6, 6], "large": [7, 9]}[size]
    if task.startswith("ant"):
        assert cell_of(observation[:2]).tolist() == ([3, 1] if size == "umaze" else [1, 1])


@pytest.mark.parametrize("task", ["pointmaze-umaze", "antmaze-umaze"])
def test_loaded_data_and_the_online_environment_agree_exactly(task):
    dataset = load("generated", "task.collect.steps=900", task=task)
    (recorded,) = minari.load_dataset(dataset.name).storage.get_episode_metadata([0])
    env, data = TaskEnv(dataset.task), dataset.transitions
    start, _ = env.env.reset(seed=recorded["seed"], options=recorded["options"])
    assert np.array_equal(dataset.task.observation.flatten(start), data.observations[0])
    for row in range(data.episode_ends[0]):
        step = env.step(data.actions[row])
        assert np.array_equal(step.observation, data.next_observations[row])
        assert (step.raw_reward, step.terminal) == (data.raw_rewards[row], data.terminals[row])


def test_it_is_an_ordinary_minari_dataset_in_the_users_folder_and_is_made_once():
    folder = os.environ["MINARI_DATASETS_PATH"]
    dataset_id = o2o.collect("task.collect.steps=300")
    written = Path(folder, dataset_id, "data", "main_data.hdf5").stat().st_mtime_ns
    assert dataset_id in minari.list_local_datasets()
    assert minari.load_dataset(dataset_id).recover_environment().spec.id == "PointMaze_UMaze-v3"
    assert o2o.collect("task.collect.steps=300", "preset=paper") == dataset_id
    assert load("generated", "task.collect.steps=300", "seed=5", task="pointmaze-umaze").name == dataset_id
    assert o2o.collect("task.collect.steps=300", "seed=5") != dataset_id
    assert Path(folder, dataset_id, "data", "main_data.hdf5").stat().st_mtime_ns == written
    assert os.environ["MINARI_DATASETS_PATH"] == folder


@pytest.mark.parametrize("change", ["noise=0.1", "seed=1", "steps=500", "goals=[[1,1]]"])
def test_each_setting_changes_the_data(change):
    plain = load("generated", "task.collect.steps=300", task="pointmaze-umaze")
    changed = load("generated", "task.collect.steps=300", f"task.collect.{change}", task="pointmaze-umaze")
    assert changed.transitions.fingerprint != plain.transitions.fingerprint


def test_the_data_stays_inside_the_covered_cells():
    settings = ("task.collect.steps=2000", "task.collect.cells=[[1,1],[1,2],[1,3],[2,3]]")
    assert cells_visited(load("generated", *settings, task="pointmaze-umaze")) == {
        (1, 1),
        (1, 2),
        (1, 3),
        (2, 3),
    }
    assert len(cells_visited(load("generated", settings[0], task="pointmaze-umaze"))) == 7


def test_the_data_is_the_same_on_any_number_of_cores(monkeypatch, tmp_path):
    alone = load("generated", "task.collect.steps=1500", task="pointmaze-umaze").transitions.fingerprint
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "elsewhere"))
    monkeypatch.setattr(collect, "LEAST_PARALLEL_STEPS", 0)
    assert load(o2o.collect("task.collect.steps=1500", "workers=2")).transitions.fingerprint == alone


def test_parallel_jobs_generate_it_once():
    jobs = [launch("collect", "task.collect.steps=4000") for _ in range(2)]
    outputs = [job.communicate(timeout=120)[0] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0]
    assert sum("Generating" in output for output in outputs) == 1


def test_building_a_maze_leaves_no_file_behind(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    TaskEnv(load("generated", "task.collect.steps=300", task="pointmaze-umaze").task).reset(0)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("task.collect.cells=[[0,0]]", "cell [0, 0], which is a wall"),
        ("task.collect.cells=[1,1]", "[row,column]"),
        ("task.collect.cells=[[1,1],[3,1]]", "No route"),
        ("task.collect.noise=-1", "task.collect.noise must be at least 0"),
        ("task=custom", "Only the maze tasks"),
    ],
)
def test_impossible_settings_are_refused(override, cause):
    assert cause in refusal("collect", override)


def test_a_write_that_fails_gets_one_line_and_nothing_half_written_stays(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    Path("minari/o2o/.partial-killed/dataset").mkdir(parents=True)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, limits[1]))
    try:
        message = refusal("collect", "task.collect.steps=600")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Can't write" in message and "File too large" in message
    assert not list(Path("minari/o2o").iterdir())
    assert minari.load_dataset(o2o.collect("task.collect.steps=600")).total_steps >= 600


def test_the_same_settings_find_the_data_that_an_earlier_release_made(monkeypatch):
    monkeypatch.setattr("o2o.data.collect.version", lambda _: "3.4.0")
    monkeypatch.setattr("o2o.data.collect._write", lambda *_: None)
    assert o2o.collect("task=pointmaze-umaze") == "o2o/pointmaze-umaze-dc5ec934-v0"
