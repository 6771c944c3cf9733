"""Sorts runs into tasks, and each task's runs into groups that differ only by seed."""

import dataclasses
import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from o2o.d4rl.catalogue import TASKS as D4RL_TASKS
from o2o.report.intervals import SHARE, UNLIMITED, Limits
from o2o.report.runs import Run
from o2o.report.settings import PROTOCOL, UNSET, Settings, differing, task_and_method
from o2o.report.versions import by_agent, by_environment
from o2o.schema import SUCCESS_SCORES
from o2o.settings.phases import shared_key

Item = TypeVar("Item")


@dataclass(eq=False)
class Group:
    settings: Settings
    overrides: Settings
    defaults: Settings  # the values that those replaced
    runs: list[Run]  # finished, one for each seed
    unfinished: list[Run]  # or diverged, or damaged
    warnings: list[str]  # on the runs that were left out
    # Set by `name_groups`.
    label: str = ""  # unique within the task
    method: str = ""  # shared with the like groups of other tasks
    varied: list[str] = field(default_factory=list)  # the settings that were swept for this algorithm
    named: Settings = field(default_factory=dict)  # those that its label shows
    shared: Settings = field(default_factory=dict)  # the overrides that every run has, which no label shows
    # Set by `choose`.
    place: int = 0
    usual_name: str = ""  # its method, before any renaming

    def value(self, key: str) -> str:
        """A phase without a value of its own has the shared one."""
        return self.settings.get(
            key, self.settings.get(shared_key(key) or key, self.overrides.get(key, UNSET))
        )

    @property
    def algorithm(self) -> str:
        return self.settings["algo.name"]

    @property
    def fine_tunes(self) -> bool:
        return self.settings["online.steps"] != "0"

    @property
    def protocol(self) -> Settings:
        """To pretrain or not is the algorithm's own choice, and no part of it."""
        protocol = {key: self.settings[key] for key in PROTOCOL if key in self.settings}
        return {key: value for key, value in protocol.items() if (key, value) != ("offline.steps", "0")}

    @property
    def shares_pretraining(self) -> bool:
        return len({pretraining for _, pretraining in (run.seeds for run in self.runs)}) < len(self.runs)


@dataclass(eq=False)
class Task:
    settings: Settings
    overrides: Settings
    dataset: str
    fingerprint: str | None
    groups: list[Group]
    spread: str = "ci"  # what its ± and its bands show
    label: str = ""  # set by `name_tasks`
    unsaid: Settings = field(default_factory=dict)  # what the label leaves to a note
    protocol: Settings = field(default_factory=dict)  # that of most groups; set by `set_protocols`
    baselines: list[Group] = field(default_factory=list)  # set by `choose`
    baseline_name: str = ""

    @property
    def score_is(self) -> str:
        return self.settings["task.score"]

    @property
    def has_success(self) -> bool:
        return self.score_is in SUCCESS_SCORES

    @property
    def score_name(self) -> str:
        return self.score_is.replace("final_", "last-step ").replace("_", " ")

    @property
    def data_level(self) -> dict[str, float]:
        """What the dataset's own episodes scored, by metric."""
        return next((run.data_level for group in self.groups for run in group.runs if run.data_level), {})

    def limits(self, measure: str) -> Limits:
        """What a row's measure can be. A return can be anything, even a normalised one."""
        if measure.endswith("length"):
            return 1, self._step_limit()
        return (SHARE if measure == "regret" else (0, 100)) if self.has_success else UNLIMITED

    def _step_limit(self) -> float:
        if recorded := [run.step_limit for group in self.groups for run in group.runs if run.step_limit]:
            return max(recorded)
        benchmark = D4RL_TASKS.get(self.settings.get("task.env_id", ""))
        usual = benchmark.maze.step_limit if benchmark else math.inf
        return float(self.settings.get("task.max_episode_steps", usual))

    def closest_baseline(self, to: Group) -> Group | None:
        """The finished one with the fewest settings that differ from those of `to`."""

        def distance(group: Group) -> tuple[int, int]:
            keys = differing([group.settings, to.settings])
            return sum(key in self.protocol for key in keys), len(keys)

        candidates = [group for group in self.baselines if group.runs]
        return min((g for g in candidates if g.fine_tunes == to.fine_tunes), key=distance, default=None)


def partition(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def joined(groups: Sequence[Group], keys: Iterable[str]) -> Settings:
    """With a slash between values that differ."""
    return {key: "/".join(dict.fromkeys(group.value(key) for group in groups)) for key in keys}


def natural_order(text: str) -> tuple[int, float, str]:
    """Numbers by size, and then words."""
    return (0, float(text), "") if re.fullmatch(r"-?(\d+\.?\d*(e[-+]?\d+)?|inf)", text) else (1, 0.0, text)


def group_runs(runs: Sequence[Run], spread: str) -> list[Task]:
    runs = [_with_score(run, runs) for run in runs]
    finished = [run for run in runs if run.result]
    runs = finished + [_completed(run, finished) for run in runs if not run.result]
    runs = [run for alike in partition(runs, _task_key) for run in by_environment(alike)]
    by_row = partition(runs, lambda run: (_task_key(run), frozenset(run.method.items())))
    runs = [run for seeds in by_row for run in by_agent(seeds, runs)]
    return sorted((_task(alike, spread) for alike in partition(runs, _task_key)), key=_task_order)


def _task_key(run: Run) -> Hashable:
    return frozenset(run.task.items()), run.fingerprint or run.dataset


def _with_score(run: Run, runs: Sequence[Run]) -> Run:
    """The measure is part of the task, asked for or not. A run with no score yet goes with its like."""
    alike = (other.score_is for other in runs if (other.task, other.dataset) == (run.task, run.dataset))
    score_is = run.score_is or next(filter(None, alike), "return")
    return dataclasses.replace(run, task=run.task | {"task.score": score_is})


def _task(runs: list[Run], spread: str) -> Task:
    first, overrides = runs[0], task_and_method(runs[0].origin.overrides)[0]
    groups = [_group(seeds) for seeds in partition(runs, lambda run: frozenset(run.method.items()))]
    return Task(first.task, overrides, first.dataset, first.fingerprint, groups, spread)


def _task_order(task: Task) -> tuple[object, ...]:
    """Mazes from small to large, each before its variants."""
    name = task.settings["task.name"]
    for rank, size in enumerate(("umaze", "medium", "large")):
        name = name.replace(f"-{size}", f"-{rank}")
    return name, sum(map(len, task.settings.values())), sorted(task.settings.items()), task.dataset


def _completed(run: Run, finished: Sequence[Run]) -> Run:
    """Fills in what an unfinished run's summary will say, from the finished run that is most like it."""
    on_same_data = [other for other in finished if (other.task, other.dataset) == (run.task, run.dataset)]
    for other in on_same_data:
        if other.method == {"offline.steps": other.method.get("offline.steps")} | run.method:
            return dataclasses.replace(run, fingerprint=other.fingerprint, method=other.method)
    return dataclasses.replace(run, fingerprint=on_same_data[0].fingerprint) if on_same_data else run


def _group(runs: list[Run]) -> Group:
    kept, warnings = [], [run.damage for run in runs if run.damage]
    for first, *repeats in sorted(partition(runs, lambda run: run.seeds), key=lambda same: same[0].seeds):
        kept.append(first)
        for run in repeats:
            caveat = ", though their results differ" if run.result and run.result != first.result else ""
            warnings.append(f"Left out {run.path}: it has the settings and seed of {first.path}{caveat}.")
    origin = runs[0].origin
    overrides, defaults = task_and_method(origin.overrides)[1], task_and_method(origin.defaults)[1]
    finished, unfinished = [run for run in kept if run.result], [run for run in kept if not run.result]
    return Group(runs[0].method, overrides, defaults, finished, unfinished, warnings)
