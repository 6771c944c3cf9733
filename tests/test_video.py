import ctypes.util
import json
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
import torch
from PIL import Image, ImageColor

import o2o
from o2o.cli.main import main
from o2o.evaluation import maze_view
from o2o.evaluation.maze_view import MazeView
from o2o.evaluation.policy import Policy
from o2o.evaluation.video import FRAMES_PER_SECOND, Video
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.task import RewardTransform, Task, TaskEnv
from tests.support import TINY_ONLINE, read_metrics, refusal

gym.register("Lamp-v0", "tests.lamp:Lamp")

HOLD = FRAMES_PER_SECOND // 2
BENT = [[1, 1, 1, 1, 1], [1, 0, 0, 0, 1], [1, 1, 1, 0, 1], [1, 1, 1, 1, 1]]


def idle_policy(env_id, steps=4, **recipe):
    task = Task.probe(
        EnvRecipe(id=env_id, max_episode_steps=steps, **recipe), RewardTransform(scale=1, shift=0)
    )
    env = TaskEnv(task)
    size = len(env.reset(0))
    env.close()
    layer = torch.nn.Linear(size, task.action.size)
    layer.load_state_dict({name: 0 * tensor for name, tensor in layer.state_dict().items()})
    return Policy(task, layer)


def read_frames(path):
    reader = imageio_ffmpeg.read_frames(str(path))
    width, height = next(reader)["size"]
    return [np.frombuffer(frame, np.uint8).reshape(height, width, 3) for frame in reader]


def where(frame, color):
    return (frame == ImageColor.getrgb(color)).all(axis=-1)


@pytest.mark.parametrize("env_id", ["PointMaze_UMaze-v3", "AntMaze_UMaze-v4"])
def test_a_frame_shows_the_tasks_own_walls_with_robot_and_goal_in_their_cells(env_id):
    cells = {"reset_cell": np.array([1, 1]), "goal_cell": np.array([2, 3])}
    env = TaskEnv(idle_policy(env_id, kwargs={"maze_map": BENT}, reset_options=cells).task)
    env.reset(0)
    frame = MazeView(env).draw(0, "")
    cell = frame.shape[1] // 5
    near_corners = where(frame, maze_view.WALL)[3 : 4 * cell : cell, 3::cell]
    assert near_corners.tolist() == np.array(BENT, bool).tolist()
    for color, expected in ((maze_view.BODY, [1, 1]), (maze_view.GOAL, [2, 3])):
        assert (np.argwhere(where(frame, color)).mean(axis=0) // cell).tolist() == expected
    assert where(frame, maze_view.LIMB).any() == env_id.startswith("Ant")


def test_filming_shows_the_evaluations_episodes_and_changes_no_score(finished_run, monkeypatch):
    seeds = []
    reset = TaskEnv.reset
    monkeypatch.setattr(TaskEnv, "reset", lambda env, seed: seeds.append(seed) or reset(env, seed))
    plain = o2o.evaluate(finished_run, "workers=1")
    evaluated = seeds.copy()
    assert o2o.evaluate(finished_run, "workers=1", "video=clips/run.mp4") == plain
    assert seeds == 3 * evaluated
    assert [path.name for path in Path("clips").iterdir()] == ["run.mp4"]
    frames = read_frames("clips/run.mp4")
    assert len(frames) > 2 * HOLD and not np.array_equal(frames[0], frames[-1])


def test_a_borrowed_pretraining_is_scored_and_filmed_in_the_runs_own_maze(finished_run):
    changes = ("task.change.open=[[2,1]]", "task.change.actuators=0.5")
    o2o.train(*TINY_ONLINE, *changes, "online.steps=0", f"init_from={finished_run}", "run_dir=changed")
    o2o.train(*TINY_ONLINE, "online.steps=0", "init_from=changed", "run_dir=plain")
    assert o2o.load_policy("changed", "pretrained").task == o2o.load_policy("changed").task
    assert o2o.load_policy("plain", "pretrained").task == o2o.load_policy(finished_run).task
    scored = o2o.evaluate("changed", "workers=1", "checkpoint=pretrained", "video=run.gif")
    assert scored["eval/length"] == read_metrics("changed")[0]["eval/length"]
    with Image.open("run.gif") as gif:
        frame = np.asarray(gif.convert("RGB"))
    cell = frame.shape[1] // 5
    assert not where(frame, maze_view.WALL)[2 * cell + 3, cell + 3]
    assert where(frame, maze_view.WALL)[2 * cell + 3, 2 * cell + 3]


def test_the_command_says_where_the_video_is_and_still_prints_json(finished_run, capsys):
    main(["eval", str(finished_run), "workers=1", "eval.episodes=1", "video=run.gif"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["episodes"] == 1 and "Wrote the video to run.gif." in printed.err


def test_a_gif_loops_over_as_many_episodes_as_asked(finished_run):
    length = o2o.evaluate(finished_run, "workers=1", "eval.episodes=1")["eval/length"]
    o2o.evaluate(finished_run, "workers=1", "video=run.GIF", "video_episodes=1")
    with Image.open("run.GIF") as gif:
        assert gif.n_frames == np.ceil(length / 2) + HOLD and gif.info["loop"] == 0


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["video=run.avi"], ".mp4 or .gif"),
        (["video=true"], ".mp4"),
        (["video=a.mp4", "video_episodes=0"], "least 1"),
    ],
)
def test_a_bad_request_is_refused(finished_run, overrides, cause):
    assert cause in refusal("eval", finished_run, *overrides)
    assert not list(Path().iterdir())


def test_another_environment_is_filmed_through_its_own_rendering(monkeypatch):
    for name in ("MUJOCO_GL", "DISPLAY"):  # it must work with or without EGL and OSMesa
        monkeypatch.delenv(name, raising=False)
    Video(path=Path("lamp.mp4"), episodes=1).record(idle_policy("Lamp-v0"), [0])
    brightness = [frame.mean() for frame in read_frames("lamp.mp4")]
    assert brightness == pytest.approx([0, 50, 100, 150, *[200] * HOLD], abs=4)


@pytest.mark.parametrize(("fault", "cause"), [("blind", "no render_mode"), ("crash", "crashed")])
def test_a_renderer_that_fails_gives_an_error_and_keeps_the_old_file(fault, cause, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "disable")
    Path("lamp.mp4").write_text("earlier")
    with pytest.raises(o2o.O2OError, match=cause):
        Video(path=Path("lamp.mp4"), episodes=1).record(idle_policy("Lamp-v0", kwargs={"fault": fault}), [0])
    assert [path.read_text() for path in Path().iterdir()] == ["earlier"]


@pytest.mark.skipif(not ctypes.util.find_library("OSMesa"), reason="needs OSMesa")
def test_a_mujoco_environment_is_filmed_without_a_display(monkeypatch):
    for name in ("MUJOCO_GL", "DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    policy = idle_policy("InvertedPendulum-v5", steps=2, kwargs={"width": 64, "height": 64})
    Video(path=Path("pole.mp4"), episodes=1).record(policy, [0])
    assert read_frames("pole.mp4")[0].std() > 5
