"""From a task's settings to the task and its transitions: locate, match, read, check, relabel."""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from o2o.common.memory import check_fits
from o2o.data import matching
from o2o.data.cache import load_steps
from o2o.data.checks.alone import review_alone
from o2o.data.checks.d4rl import review_d4rl
from o2o.data.checks.findings import Findings
from o2o.data.checks.review import review
from o2o.data.checks.rewards import check_pays
from o2o.data.collect import collect, collect_as_d4rl
from o2o.data.held_out import describe_split
from o2o.data.level import are_fragments, mean_return
from o2o.data.locate import is_here, open_source
from o2o.data.maze_quirks import give_first_rows_their_goal, join_idling
from o2o.data.no_simulator import lacks_simulator, task_from_data
from o2o.data.references import at_reference_limit, normalized_level, reference_returns
from o2o.data.source import Description, Source
from o2o.data.steps import Steps, size_in_bytes
from o2o.data.transitions import Transitions, adopt
from o2o.data.units import in_standard_units, notes_on_bounds
from o2o.errors import O2OError
from o2o.schema import NO_SIMULATOR, TaskSettings
from o2o.tasks.change import with_walls
from o2o.tasks.environment import EnvRecipe, ending_at_goal, register_from, registered_spec
from o2o.tasks.maze import check_cell, free_cells
from o2o.tasks.single_goal import with_single_goal
from o2o.tasks.task import Task

GENERATED = "generated"
NOT_D4RLS = "This is generated data, not D4RL's: scores on it don't compare with published ones."
COPIES_IN_MEMORY = 2  # the arrays, and the replay buffer that is filled from them


def maze_env(settings: TaskSettings) -> EnvRecipe:
    """A named maze's environment, from the start cell to the goal cell."""
    spec = registered_spec(str(settings.env_id))
    if "maze_map" not in spec.kwargs or spec.kwargs.get("reward_type", "sparse") != "sparse":
        raise O2OError(f"task={settings.name} needs a sparse maze; use task=custom for {settings.env_id}.")
    free = free_cells(spec.kwargs["maze_map"])
    options = {"goal_cell": list(check_cell("task.goal", settings.goal, free))}
    if settings.start is not None:
        options["reset_cell"] = list(check_cell("task.start", settings.start, free))
        if options["reset_cell"] == options["goal_cell"]:
            raise O2OError(f"task.start and task.goal are the same cell, {options['goal_cell']}.")
    return EnvRecipe(
        id=spec.id,
        max_episode_steps=settings.max_episode_steps or spec.max_episode_steps or 0,
        kwargs=ending_at_goal(spec.id),
        reset_options=options,
    )


def generate(settings: TaskSettings, workers: int | None = None) -> str:
    """The Minari id or the path of this task's generated data, made now if need be."""
    if settings.collect is None:
        raise O2OError(f"task={settings.name} can't generate data. Only the maze tasks can.")
    env = maze_env(settings)
    # The evaluation's cells and time limit are no part of the data, but for the goal of D4RL's labels.
    plain = EnvRecipe(id=env.id, max_episode_steps=env.collection_limit, kwargs=env.kwargs)
    if env.is_d4rl:
        row, column = env.goal_cell
        return collect_as_d4rl(plain, (row, column), settings.collect, workers)
    return collect(settings.name, plain, settings.collect, workers)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    name: str  # a Minari id or a path
    task: Task
    transitions: Transitions
    notes: list[str]  # what loading changed
    findings: Findings
    success_rate: float | None  # of the episodes, where that is known
    mean_return: float | None  # None where the episodes aren't whole, or had another aim than an evaluation's

    def level(self) -> dict[str, float]:
        """What the data's own episodes scored, by the names of an evaluation's metrics."""
        if self.mean_return is None:
            return {}
        level = {"eval/return": self.mean_return}
        level |= normalized_level(self.task, self.transitions, self.mean_return)
        longest = self.transitions.lengths.max()
        if self.success_rate is not None and longest <= (self.task.env.max_episode_steps or longest):
            level["eval/success"] = self.success_rate
        return level


def load_dataset(
    settings: TaskSettings,
    workers: int | None = None,
    left: Collection[str] = (),
    guessed: Collection[str] = (),
) -> Dataset:
    """Checked and repaired. It is for the caller to stop at `findings` that were not accepted.

    Only `_check` and `_relabel` change a row. `left` and `guessed` are for `load_as_begun`.
    """
    name, source = _locate(settings, workers)

    def reading_with(env_kwargs: dict[str, Any]) -> Reading:
        task = _match(settings, source.description, env_kwargs)  # the rows are read into its layout
        steps = _read(name, source, task)
        findings = _check(name, source, task, steps, Findings([*settings.accept, *left], guessed))
        return Reading(task, steps, findings)

    return _relabel(settings, name, source.description, *_best_fitting(reading_with, settings.env_kwargs))


def has_simulator(settings: TaskSettings) -> bool:
    """Where no environment is named, data that is here is opened to see whether it names one."""
    if settings.env_id or settings.is_named_maze or not (settings.dataset and is_here(settings.dataset)):
        return settings.env_id != NO_SIMULATOR
    return not lacks_simulator(settings, _locate(settings, None)[1].description)


def load_as_begun(settings: TaskSettings, workers: int | None, fingerprint: str) -> Dataset:
    """The data of a stored run, which may have begun under a release that repaired and refused otherwise.

    Each repair is tried with proof, left out, and made on a guess, until the fingerprint shows that these are
    the run's own rows. If no reading has it, the result is today's.
    """
    today = load_dataset(settings, workers)
    repairs = sorted(today.findings.could_repair)
    for ways in itertools.product(("proven", "guessed", "left"), repeat=len(repairs)):
        guessed = [repair for repair, way in zip(repairs, ways, strict=True) if way == "guessed"]
        left = [repair for repair, way in zip(repairs, ways, strict=True) if way == "left"]
        dataset = load_dataset(settings, workers, left, guessed) if guessed or left else today
        if dataset.transitions.fingerprint == fingerprint:
            return dataset
    return today


class Reading(NamedTuple):
    task: Task
    steps: Steps
    findings: Findings

    def mismatch(self) -> tuple[int, int]:
        return len(self.findings.failed), sum(self.steps.repairs.values())


def _best_fitting(reading_with: Callable[[dict[str, Any]], Reading], env_kwargs: dict[str, Any]) -> Reading:
    """The data may come from the environment with `task.env_kwargs`, or from the one without them."""
    readings, errors = [], []
    for changes in [{}, env_kwargs] if env_kwargs else [{}]:
        try:
            readings.append(reading_with(changes))
            if not any(readings[-1].mismatch()):
                break
        except O2OError as error:
            errors.append(error)
    if not readings:
        raise errors[0]
    return min(readings, key=Reading.mismatch)


def _locate(settings: TaskSettings, workers: int | None) -> tuple[str, Source]:
    """The data's name and the data, which is generated or downloaded if need be. No row is read yet."""
    if not settings.dataset:
        raise O2OError(
            f"task={settings.name} needs task.dataset: a Minari id or folder, a D4RL or OGBench name, "
            "or an HDF5 or .npz file."
        )
    if settings.is_named_maze:  # a bad cell or change is refused before any data is generated
        with_walls(settings.change, maze_env(settings))
    env_id = register_from(settings.env_id) if settings.env_id else None
    name = generate(settings, workers) if settings.dataset == GENERATED else str(settings.dataset)
    return name, open_source(name, can_generate=settings.collect is not None, env_id=env_id)


def _match(settings: TaskSettings, data: Description, env_kwargs: dict[str, Any]) -> Task:
    """Chooses the environment, and refuses one that the data's description doesn't fit."""
    if not settings.is_named_maze and lacks_simulator(settings, data):
        return task_from_data(settings, data)
    if settings.action_bounds:
        raise O2OError(
            "task.action_bounds has no effect, since the environment has its own. "
            f"To train without that, pass task.env_id={NO_SIMULATOR}."
        )
    matching.check_supported(data)
    if settings.is_named_maze:
        matching.check_named_maze(env := maze_env(settings), data)
    else:
        env_id = register_from(settings.env_id) if settings.env_id else None
        env = at_reference_limit(
            settings, matching.recipe_for_custom(env_id, settings.max_episode_steps, data)
        )
    env = replace(env, changes=env_kwargs)
    task = Task.probe(env, settings.reward, reference_returns(settings, env, data), settings.score)
    matching.check_spaces(task, data)
    return task


def _read(name: str, source: Source, task: Task) -> Steps:
    check_fits(name, COPIES_IN_MEMORY * size_in_bytes(source.description.most_transitions, task))
    return load_steps(source, task)


def _check(name: str, source: Source, task: Task, steps: Steps, findings: Findings) -> Findings:
    """The only stage that repairs a row."""
    matching.check_reading(task, source, findings)
    if not task.env.exists:
        review_alone(task, steps, findings)
        check_pays(task.env, steps, findings)
    elif task.env.is_d4rl:
        review_d4rl(task, steps, findings)
    elif source.description.is_relabelled:
        findings.replay = "not checked: the environment's own package labels this data"
    else:
        if task.env.is_maze and task.env.id.startswith("PointMaze"):
            give_first_rows_their_goal(task, steps)
        if task.ends_at_goal:
            join_idling(task, steps, findings)
        steps.disown_resets_after_terminals()
        review(task, steps, findings)
    if task.ends_at_goal and len(odd := np.flatnonzero((steps.rewards != 0) & (steps.rewards != 1))):
        raise O2OError(
            f"In {name}, the rewards of a sparse maze must be 0 or 1, but {steps.named(odd[:1])} has "
            f"{steps.rewards[odd[0]]:g}. Store the environment's own, and use task.reward to transform them."
        )
    return findings


def _relabel(
    settings: TaskSettings, name: str, data: Description, task: Task, steps: Steps, findings: Findings
) -> Dataset:
    """Gives the rows the task's goal, terminals and unit of reward."""
    if settings.single_goal:  # after the checks, which hold the data to the maze that made it
        task = with_single_goal(task)
    if data.is_relabelled:  # a trajectory goes on past a terminal, so another episode begins there
        steps.ends |= steps.terminals
    successes, transitions = steps.successes, adopt(steps, task)
    if task.goal and not transitions.terminals.any():
        raise O2OError(
            f"No step of {name} reaches the single goal in cell {settings.goal}, so it holds no reward. "
            "Choose a task.goal that the data visits, or use more data."
        )
    if task.ends_at_goal and not data.is_relabelled:
        successes = transitions.terminals[transitions.episode_ends - 1].tolist()
    elif successes and are_fragments(transitions):
        successes = []
    task, limit = in_standard_units(task, transitions), task.env.max_episode_steps
    limit = limit or int(transitions.lengths.max())
    repairs = [f"{count:,} {what}." for what, count in steps.repairs.items()]
    origin = [NOT_D4RLS] * (settings.dataset == GENERATED and task.env.is_d4rl)
    repairs += [] if task.env.exists else [describe_split(transitions, task.held_out)]
    return Dataset(
        name=name,
        task=task,
        transitions=transitions,
        notes=origin + matching.notes_on(task, data, transitions) + repairs + notes_on_bounds(task.reward),
        findings=findings,
        success_rate=float(np.mean(successes)) if successes else None,
        mean_return=None if task.env.is_maze or data.is_relabelled else mean_return(transitions, limit),
    )
