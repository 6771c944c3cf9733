"""Films the first episodes of an evaluation."""

import contextlib
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from numpy.typing import NDArray

from o2o.common.files import staging_folder
from o2o.errors import O2OError
from o2o.evaluation.episodes import steps_together
from o2o.evaluation.maze_view import MazeView
from o2o.evaluation.policy import WIDTH, Policy
from o2o.nets.threads import torch_threads
from o2o.tasks.environment import registered_spec
from o2o.tasks.task import TaskEnv

Frame = NDArray[np.uint8]

FRAMES_PER_SECOND = 25
MAZE_STEPS_PER_FRAME = 2
QUIET = {"PYGAME_HIDE_SUPPORT_PROMPT": "1", "PYTHONWARNINGS": "ignore:::glfw"}
ENCODERS: dict[str, dict[str, Any]] = {
    ".mp4": {"codec": "libx264", "pix_fmt_out": "yuv420p", "quality": 7, "macro_block_size": 2},
    ".gif": {
        "codec": "gif",
        "pix_fmt_out": "pal8",
        "quality": None,
        "macro_block_size": 1,
        # ffmpeg holds every frame in memory until it has the palette, so that comes from the first few.
        "output_params": ["-vf", "split[a][b];[a]trim=end=2,palettegen[p];[b][p]paletteuse=dither=none"],
    },
}


@dataclass(frozen=True, kw_only=True)
class Video:
    path: Path
    episodes: int

    def __post_init__(self) -> None:
        if self.path.suffix.lower() not in ENCODERS:
            raise O2OError(f"video must name a file that ends in {' or '.join(ENCODERS)}, got {self.path}.")
        if self.path.is_dir():
            raise O2OError(f"video={self.path} is a folder.")

    def record(self, policy: Policy, seeds: Sequence[int]) -> None:
        """Plays the episodes in an environment of their own, so that filming can't change a score."""
        with staging_folder(self.path.parent) as folder:
            staged = folder / f"video{self.path.suffix.lower()}"
            if policy.task.env.is_maze:
                _film_maze(policy, seeds, staged)
            else:
                _film_apart(policy, seeds, staged)
            staged.replace(self.path)


def _film_maze(policy: Policy, seeds: Sequence[int], path: Path) -> None:
    with contextlib.closing(TaskEnv(policy.task)) as env:
        _encode(_frames(policy, env, seeds, MazeView(env).draw, MAZE_STEPS_PER_FRAME), path)


def _film_apart(policy: Policy, seeds: Sequence[int], path: Path) -> None:
    """In another process: MuJoCo chooses its OpenGL on import, and a missing one can kill the process."""
    spec = registered_spec(policy.task.env.id)
    is_headless = sys.platform == "linux" and not (os.environ.get("MUJOCO_GL") or os.environ.get("DISPLAY"))
    # The last choice serves the environments that draw without OpenGL.
    choices = [{"MUJOCO_GL": "egl"}, {"MUJOCO_GL": "osmesa"}, {}] if is_headless else [{}]
    for choice in choices:
        try:
            with ProcessPoolExecutor(1, env=QUIET | choice) as process:
                return process.submit(_film_own_rendering, policy, spec, seeds, path).result()
        except O2OError:
            raise
        except BrokenProcessPool:
            failure = "its renderer crashed or could not be loaded"
        except Exception as error:  # whatever the environment's renderer raises
            failure = str(error).rstrip(". ") or type(error).__name__
    raise O2OError(
        f"Can't film {spec.id}: {failure}. "
        "Without a display, MuJoCo needs EGL or OSMesa, such as Debian's libegl1 or libosmesa6."
    )


def _film_own_rendering(policy: Policy, spec: EnvSpec, seeds: Sequence[int], path: Path) -> None:
    gym.registry.setdefault(spec.id, spec)
    recipe = policy.task.env
    with contextlib.closing(TaskEnv(policy.task)) as plain:
        if "rgb_array" not in plain.env.metadata.get("render_modes", ()):
            raise O2OError(f"Can't film {spec.id}: it has no render_mode rgb_array.")
    task = replace(policy.task, env=replace(recipe, kwargs=recipe.kwargs | {"render_mode": "rgb_array"}))
    with contextlib.closing(TaskEnv(task)) as env:
        steps_per_frame = max(1, round((env.env.metadata.get("render_fps") or 1) / FRAMES_PER_SECOND))
        try:
            _encode(
                _frames(policy, env, seeds, lambda *_: np.asarray(env.env.render()), steps_per_frame), path
            )
        except gym.error.DependencyNotInstalled as error:
            raise O2OError(f"Can't film {spec.id}: {error}") from error


def _frames(
    policy: Policy,
    env: TaskEnv,
    seeds: Sequence[int],
    draw: Callable[[int, str], Frame],
    steps_per_frame: int,
) -> Iterator[Frame]:
    """`draw` takes the step within the episode and a caption."""
    for number, seed in enumerate(seeds, 1):
        row = (number - 1) % WIDTH  # as in the evaluation, so that the film shows the episode that was scored
        first = env.reset(seed)
        yield draw(0, f"episode {number}, step 0")
        for count, (_, step) in enumerate(steps_together(policy, {row: env}, {row: first}), 1):
            if count % steps_per_frame == 0 and not step.episode_over:
                yield draw(count, f"episode {number}, step {count}")
        last = draw(count, f"episode {number}, step {count}: {'goal' if step.success else 'time is up'}")
        yield from [last] * (FRAMES_PER_SECOND // 2)  # long enough to see how it ended


def _encode(frames: Iterable[Frame], path: Path) -> None:
    import imageio_ffmpeg  # late, so that a machine without it can train and evaluate

    frames = iter(frames)
    first = next(frames)
    if first.ndim != 3 or first.shape[2] != 3:
        raise O2OError(f"The environment renders arrays of shape {first.shape}, not RGB images.")
    height, width = (size - size % 2 for size in first.shape[:2])  # video codecs want even sizes
    try:
        imageio_ffmpeg.get_ffmpeg_exe()
    except RuntimeError as error:
        raise O2OError(f"Can't write a video: {error}") from error
    writer = imageio_ffmpeg.write_frames(
        str(path.resolve()),
        (width, height),
        fps=FRAMES_PER_SECOND,
        ffmpeg_log_level="error",
        **ENCODERS[path.suffix],
    )
    with contextlib.closing(writer), torch_threads(1):
        writer.send(None)
        for frame in itertools.chain([first], frames):
            writer.send(np.ascontiguousarray(frame[:height, :width], np.uint8))
    if not path.exists() or not path.stat().st_size:
        raise O2OError("ffmpeg wrote no video.")
