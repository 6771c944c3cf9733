"""Several instances of one environment at a time."""

import contextlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from o2o.tasks.task import Task, TaskEnv

PROBED_STEPS = 5

# Building a maze takes longer than an episode in it, and a reset leaves nothing of the last one.
_idle_mazes: dict[str, list[TaskEnv]] = {}


@contextlib.contextmanager
def opened(task: Task, count: int) -> Iterator[list[TaskEnv]]:
    """Environments that are as good as new."""
    if not task.env.is_maze:
        with contextlib.ExitStack() as stack:
            yield [stack.enter_context(contextlib.closing(TaskEnv(task))) for _ in range(count)]
        return
    idle = _idle_mazes.pop(repr(task), [])
    _idle_mazes.clear()
    envs = [idle.pop() if idle else TaskEnv(task) for _ in range(count)]
    yield envs
    _idle_mazes.setdefault(repr(task), []).extend(idle + envs)


def why_not_side_by_side(task: Task) -> str | None:
    """What goes wrong when a second instance runs beside the first, if anything does."""
    if task.env.is_maze:
        return None
    with opened(task, 1) as (first,):
        alone, again = _trace(first, None), _trace(first, None)
        try:
            with opened(task, 1) as (second,):
                disturbed = _trace(first, second)
        except Exception as error:  # whatever a simulator raises when it is open already
            return f"a second instance fails ({error})"
    # An environment that ignores its seed differs anyway, which tells nothing.
    if np.array_equal(alone, again) and not np.array_equal(alone, disturbed):
        return "stepping one instance changes what another does"
    return None


def _trace(env: TaskEnv, other: TaskEnv | None) -> NDArray:
    action = np.full(env.task.action.size, 0.5)
    observations = [env.reset(0)]
    for count in range(PROBED_STEPS):
        if other is not None:
            other.reset(1 + count)
            other.step(-action)
        step = env.step(action)
        observations.append(step.observation)
        if step.episode_over:
            break
    return np.array(observations)
