"""OGBench's files, against its own loader."""

import contextlib
import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch

import o2o
from o2o.training.preparation import fill_replay
from tests.support import CPU, SHORT, refusal, typed_settings

ogbench = pytest.importorskip("ogbench")
MAZE = "pointmaze-medium-navigate-singletask-task2-v0"


def write_file(name, folder="."):
    """Two episodes of random actions in OGBench's layout. The first passes through a solved state."""
    env = ogbench.make_env_and_datasets(name, env_only=True)
    rows, generator = [], np.random.default_rng(0)
    for episode in range(2):
        observation, _ = env.reset(seed=episode)
        for step in range(8):
            action = generator.uniform(-1, 1, env.action_space.shape)
            reached, *_, info = env.step(action)
            row = {"observations": observation, "actions": action, "terminals": step == 7}
            rows.append(row | {key: info[f"prev_{key}"] for key in ("qpos", "qvel")})
            observation = reached
    data = {key: np.array([row[key] for row in rows]) for key in rows[0]}
    if "maze" in name:
        data["qpos"][3:5, :2] = env.unwrapped.cur_goal_xy
    else:
        data["qpos"][3:5, 14:17] = env.unwrapped._data.mocap_pos[0]
    path = Path(folder, f"{name.partition('-singletask')[0]}-v0.npz")
    path.parent.mkdir(exist_ok=True)
    for each in (path, path.with_stem(f"{path.stem}-val")):
        np.savez(each, **data)
    return path


@pytest.mark.parametrize("name", [MAZE, "cube-single-play-singletask-v0"])
def test_every_transition_is_that_of_ogbenchs_loader(name, monkeypatch):
    monkeypatch.setenv("O2O_OGBENCH_DIR", ".")
    theirs = ogbench.make_env_and_datasets(name, dataset_path=str(write_file(name)))[1]
    inspection = o2o.inspect("task=ogbench", f"task.dataset={name}")
    ours = inspection.dataset.transitions
    for column in ("observations", "next_observations"):
        assert np.array_equal(getattr(ours, column), theirs[column])
    assert np.allclose(ours.actions, theirs["actions"])
    assert np.array_equal(ours.raw_rewards, theirs["rewards"])
    assert np.array_equal(ours.terminals, theirs["masks"] == 0)
    assert ours.episode_ends.tolist() == [4, 5, 7, 14] and not inspection.problems


def test_a_file_named_by_its_path_trains_and_its_score_repeats():
    task = ("task=ogbench", f"task.dataset={write_file(MAZE)}", "task.max_episode_steps=10")
    summary = o2o.train(*task, f"task.env_id={MAZE.replace('-navigate', '')}", *SHORT, "run_dir=run")
    assert summary["score_is"] == "success"
    assert o2o.evaluate("run")["eval/return"] == summary["final_return"] == -10


@contextlib.contextmanager
def serving(monkeypatch, missing_bytes=0):
    class Remote(SimpleHTTPRequestHandler):
        def copyfile(self, source, output):
            output.write(source.read()[: -missing_bytes or None])

    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Remote, directory="remote")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("O2O_OGBENCH_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield
        server.shutdown()


def test_a_download_is_kept_only_if_it_is_whole(monkeypatch):
    monkeypatch.setenv("O2O_OGBENCH_DIR", "local")
    remote, task = write_file(MAZE, "remote"), ("task=ogbench", f"task.dataset={MAZE}")
    with serving(monkeypatch, missing_bytes=9):
        assert "9 bytes early" in refusal("inspect", *task)
        assert "404" in refusal(
            "inspect", "task=ogbench", f"task.dataset={MAZE.replace('navigate', 'stitch')}"
        )
    assert not list(Path("local").glob("*.npz"))
    with serving(monkeypatch):
        o2o.inspect(*task)
    assert Path("local", remote.name).read_bytes() == remote.read_bytes()
    assert len(o2o.inspect(*task).dataset.transitions) == 14  # with the remote gone


def test_a_misspelt_name_is_refused_before_any_download():
    assert "pointmaze-medium-singletask-task2-v0" in gym.registry
    assert "Did you mean" in refusal(
        "inspect", "task=ogbench", f"task.dataset={MAZE.replace('medium', 'medum')}"
    )


def test_a_chunk_goes_on_through_the_solved_rows():
    task = (
        "task=ogbench",
        f"task.dataset={write_file(MAZE)}",
        f"task.env_id={MAZE.replace('-navigate', '')}",
    )
    replay = fill_replay(o2o.inspect(*task).dataset, 0.99, typed_settings().online, CPU)
    batch = replay.gather(torch.tensor([2, 5]), 0.99, 4, chunk=True)
    assert batch.steps.tolist() == [4, 2] and (batch.discount > 0).tolist() == [False, True]
