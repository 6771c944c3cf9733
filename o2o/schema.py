"""Every setting of a run, with its type and range. The values are in `configs/`.

What stands under `algo` is typed by the constructors of the two agents.
"""

import re
from itertools import cycle, islice
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from o2o.d4rl.catalogue import is_d4rl
from o2o.errors import O2OError
from o2o.validation import Count, Flag, NonNegative, Number, Positive, Section, Steps, Text, Whole

Cells = Any  # [row,column] or a list of them, which only the maze can check
DataCheck = Literal["columns", "wrappers", "actions", "walls", "replay", "resets", "terminals", "rewards"]
Score = Literal["success", "final_success", "return", "normalized_return"]
NO_SIMULATOR = "none"  # as task.env_id
SUCCESS_SCORES = ("success", "final_success")
BOUNDED_SCORES = (*SUCCESS_SCORES, "normalized_return")  # from about 0 to 100 on any task


def check_references(name: str, pair: list[float] | None) -> None:
    if pair is not None and not (len(pair) == 2 and pair[0] < pair[1]):
        raise O2OError(f"task.{name} must be [random,expert], two returns that rise; got {pair}.")


def check_action_bounds(bounds: list[Any]) -> None:
    sides = [side if isinstance(side, list) else [side] for side in bounds]
    are_numbers = all(type(x) in (int, float) and abs(x) < 1e38 for side in sides for x in side)
    lengths = {len(side) for side in bounds if isinstance(side, list)}
    fits = len(sides) == 2 and are_numbers and len(lengths) <= 1 and all(sides)
    if not fits or any(low >= high for low, high in islice(zip(*map(cycle, sides)), max(lengths, default=1))):  # noqa: B905
        raise O2OError(
            "task.action_bounds must be [low,high], each a finite number or a list with one for each entry "
            f"of an action, and low below high; got {bounds}."
        )


class RewardTransform(Section):
    scale: Positive
    shift: Number
    span: Positive | None = None  # of the data's returns; loading turns it into a scale

    def __call__(self, reward: Any) -> Any:
        return self.scale * reward + self.shift


class CollectSettings(Section):
    steps: Count
    noise: NonNegative
    seed: Whole
    cells: Cells
    starts: Cells
    goals: Cells


class Change(Section):
    open: Cells
    close: Cells
    actuators: Annotated[Positive, Field(le=1)]


class TaskSettings(Section):
    """A named maze has a `goal`, and may have a way to `collect` data. Other tasks have neither."""

    name: Text
    dataset: Text | None
    env_id: Text | None
    action_bounds: list[Any] | None
    held_out: Annotated[NonNegative, Field(le=0.5)]
    max_episode_steps: Count | None
    reward: RewardTransform
    accept: Annotated[
        list[DataCheck], BeforeValidator(lambda value: [value] if type(value) is str else value)
    ]
    score: Score | None
    reference_returns: list[Number] | None
    published_returns: dict[str, list[Number]]
    env_kwargs: dict[str, Any]
    change: Change  # loading and inspection see the environment without it
    single_goal: Flag = False
    start: Cells = None
    goal: Cells = None
    collect: CollectSettings | None = None

    @property
    def is_named_maze(self) -> bool:
        return self.collect is not None or (is_d4rl(self.env_id) and self.goal is not None)

    @property
    def is_changed(self) -> bool:
        change = self.change
        return bool(self.env_kwargs or change.open or change.close or change.actuators != 1)

    def __post_init__(self) -> None:
        if self.single_goal and is_d4rl(self.env_id):
            raise O2OError(f"task.single_goal has no effect: {self.env_id} has one hidden goal already.")
        of_mazes = {"start": self.start, "goal": self.goal, "single_goal": self.single_goal}
        of_mazes |= {"change.open": self.change.open, "change.close": self.change.close}
        for name, value in of_mazes.items():
            if not self.is_named_maze and value not in (None, False, []):
                raise O2OError(f"task.{name} applies to the named mazes, and task={self.name} is not one.")
        if self.action_bounds is not None:
            check_action_bounds(self.action_bounds)
        pairs = {f"published_returns.{env}": pair for env, pair in self.published_returns.items()}
        for name, pair in (pairs | {"reference_returns": self.reference_returns}).items():
            check_references(name, pair)
        instead = {"max_episode_steps": "max_episode_steps"}
        instead |= {"maze_map": "change", "goal_cell": "goal"} if self.is_named_maze else {}
        for name, setting in instead.items():
            if name in self.env_kwargs:
                raise O2OError(f"In place of task.env_kwargs.{name}, set task.{setting}.")


class OfflineSettings(Section):
    steps: Whole
    n_step: Steps


class OnlineSettings(Section):
    steps: Whole
    envs: Annotated[Count, Field(le=1024)]
    steps_per_update: Count
    warmup_steps: Whole
    warmup_policy: Literal["agent", "random"]


class RoundSettings(Section):
    updates_per_step: Positive
    updates: Count | None


class ReplaySettings(Section):
    """What fine-tuning draws from: a `mix` of both sources, their union (`append`), or `online` alone."""

    mode: Literal["mix", "append", "online"]
    offline_ratio: Annotated[NonNegative, Field(le=1)] | None
    n_step: Steps

    def __post_init__(self) -> None:
        if self.mode == "mix" and self.offline_ratio is None:
            raise O2OError("replay.offline_ratio needs a value with replay=mix.")
        if self.mode != "mix" and self.offline_ratio is not None:
            raise O2OError(f"replay.offline_ratio has no effect with replay={self.mode}; use replay=mix.")


class EvalSettings(Section):
    every: Count
    episodes: Count
    early_every: Count | None
    early_steps: Count | None

    def __post_init__(self) -> None:
        if self.early_every is None and self.early_steps is not None:
            raise O2OError("eval.early_steps has no effect without eval.early_every.")
        if self.early_every is not None and self.early_every >= self.every:
            raise O2OError(f"eval.early_every must be below eval.every={self.every}, got {self.early_every}.")
        if self.early_every is not None and not self.early:
            raise O2OError(f"eval.early_steps must be at least eval.early_every, got {self.early_steps}.")

    @property
    def early(self) -> range:
        """The online steps of the extra evaluations."""
        if self.early_every is None:
            return range(0)
        return range(self.early_every, (self.early_steps or self.every) + 1, self.early_every)


class LogSettings(Section):
    every: Count


class CheckpointSettings(Section):
    every: Count
    keep: Annotated[Whole, Field(ge=2)]  # one to fall back on


class WandbSettings(Section):
    mode: Literal["disabled", "offline", "online"]
    project: Text
    entity: Text | None
    group: Text | None


class PresetSettings(Section):
    name: Text
    published: Flag | None  # whether a paper ran this algorithm on this task; None: not known


class RunSettings(Section):
    seed: Whole
    device: Text
    cuda_graph: Flag
    compile: Flag | Literal["auto"]
    threads: Count | None
    workers: Count | None
    run_dir: Text | None
    init_from: Text | None
    ignore_edits: Flag
    report: Flag
    tensorboard: Flag
    preset: PresetSettings
    task: TaskSettings
    offline: OfflineSettings
    online: OnlineSettings
    rounds: RoundSettings
    replay: ReplaySettings
    eval: EvalSettings
    log: LogSettings
    checkpoint: CheckpointSettings
    algo: dict[str, Any]
    wandb: WandbSettings

    def __post_init__(self) -> None:
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise O2OError(f"device must be one of auto, cpu, cuda or cuda:N, got {self.device!r}.")

    @property
    def pretrains(self) -> bool:
        return self.offline.steps > 0 and self.init_from is None
