"""Several instances of one environment at a time."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

import numpy as np

from o2o.errors import O2OError
from o2o.tasks.task import Task, TaskEnv

PROBED_STEPS = 1000
PATIENCE_SECONDS = 3.0  # with a second instance, beyond a multiple of what the first took to open
DECLARATION = "independent_instances"  # in an environment's metadata, in place of the trial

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


def why_not_side_by_side(task: Task, count: int = 2) -> str | None:
    """Why `count` instances can't be trusted to run together. None only where they are known to."""
    if count == 1 or task.env.is_stock:
        return None
    started = time.monotonic()
    with opened(task, 1) as (env,):
        patience = PATIENCE_SECONDS + 5 * (time.monotonic() - started)
        if (declared := env.env.metadata.get(DECLARATION)) is not None:
            return None if declared else f"its metadata has {DECLARATION}=False"
        alone = _trace(env)
    try:
        if _trace_among_others(task, count - 1, patience) == alone:
            return None
    except O2OError as error:
        return f"{count} instances can't be open at once ({str(error).rstrip('.')})"
    with opened(task, 1) as (env,):
        if _trace(env) == alone:
            return "stepping one instance changes what another does"
    return "it doesn't repeat itself from a seed, so nothing shows that its instances are independent"


def trace(task: Task) -> list[tuple]:
    """A seeded episode of random actions: each step's observation as bytes, then its reward and flags."""
    with opened(task, 1) as (env,):
        return _trace(env)


def _trace(env: TaskEnv, meanwhile: Callable[[int], None] = lambda _: None) -> list[tuple]:
    actions = np.random.default_rng(0).uniform(-1, 1, (PROBED_STEPS, env.task.action.size))
    trace: list[tuple] = [(env.reset(0).tobytes(),)]
    for count, action in enumerate(actions):
        meanwhile(count)
        step = env.step(action)
        trace.append((step.observation.tobytes(), *step[1:]))
        if step.episode_over:
            break
    return trace


def _trace_among_others(task: Task, others: int, patience: float) -> list[tuple]:
    """Within the episode, other instances do all that an evaluation's do: open, reset, step and close."""
    generator = np.random.default_rng(1)
    with contextlib.ExitStack() as stack:
        (first,) = stack.enter_context(opened(task, 1))
        neighbours: list[TaskEnv] = []

        def open_another() -> TaskEnv:
            # A constructor may wait for the first one's lock, and would then wait for ever.
            release = threading.Timer(patience, first.close)
            release.start()
            try:
                (other,) = stack.enter_context(opened(task, 1))
                other.reset(1 + len(neighbours))
            finally:
                release.cancel()
                release.join()
            if not first.is_open:
                raise O2OError("one waits for another to close")
            return other

        def disturb(count: int) -> None:
            if count == 0:
                neighbours.extend(open_another() for _ in range(others))
                neighbours.pop().close()
                neighbours.append(open_another())
            if neighbours[0].step(generator.uniform(-1, 1, task.action.size)).episode_over:
                neighbours[0].reset(count)

        return _trace(first, disturb)
