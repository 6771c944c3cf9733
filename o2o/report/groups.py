"""Sorts runs into tasks, and each task's runs into groups that differ only by seed."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from o2o.report.runs import Run
from o2o.report.settings import Settings, differing

Item = TypeVar("Item")


@dataclass(kw_only=True, eq=False)
class Group:
    settings: Settings
    runs: list[Run]  # finished, one for each seed
    unfinished: list[Run]
    # Set by `find_overrides`.
    defaults: Settings = field(default_factory=dict)
    has_known_defaults: bool = True
    overrides: Settings = field(default_factory=dict)  # the settings that differ from their defaults
    particular: set[str] = field(default_factory=set)  # those of them that not every algorithm has
    # Set by `name_groups`.
    label: str = ""  # unique within the task
    method: str = ""  # shared with the like groups of other tasks
    varied: list[str] = field(default_factory=list)  # the settings that were swept for this algorithm
    named: Settings = field(default_factory=dict)  # those that its label shows

    @property
    def algorithm(self) -> str:
        return self.settings["algo.name"]

    @property
    def fine_tunes(self) -> bool:
        return self.settings["online.steps"] != "0"

    @property
    def shares_pretraining(self) -> bool:
        return len({run.pretraining_seed for run in self.runs}) < len(self.runs)


@dataclass(kw_only=True, eq=False)
class Task:
    settings: Settings
    dataset: str
    fingerprint: str | None
    has_success: bool
    groups: list[Group]
    overrides: Settings = field(default_factory=dict)  # set by `find_overrides`
    label: str = ""  # set by `name_tasks`
    protocol: Settings = field(default_factory=dict)  # that of most groups; set by `set_protocols`

    @property
    def score_is(self) -> str:
        return "success" if self.has_success else "return"

    def closest_of(self, algorithm: str, to: Group) -> Group | None:
        """The finished group of `algorithm` with the fewest settings that differ from those of `to`."""

        def distance(group: Group) -> tuple[int, int]:
            keys = differing([group.settings, to.settings])
            return sum(key in self.protocol for key in keys), len(keys)

        candidates = [group for group in self.groups if group.algorithm == algorithm and group.runs]
        return min((g for g in candidates if g.fine_tunes == to.fine_tunes), key=distance, default=None)


def partition(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[key(item)].append(item)
    return list(parts.values())


def natural_order(text: str) -> tuple[int, float, str]:
    """Numbers by size, and then words."""
    return (0, float(text), "") if re.fullmatch(r"-?(\d+\.?\d*(e[-+]?\d+)?|inf)", text) else (1, 0.0, text)


def group_runs(runs: Sequence[Run]) -> tuple[list[Task], list[str]]:
    """The tasks, and a sentence on each run that was left out as a repeat."""
    finished = [run for run in runs if run.result]
    runs = finished + [_completed(run, finished) for run in runs if not run.result]
    tasks: list[Task] = []
    repeats: list[str] = []
    for on_task in partition(runs, lambda run: (frozenset(run.task.items()), run.fingerprint or run.dataset)):
        groups = [
            _group(settings, seeds, repeats)
            for alike in partition(on_task, lambda run: (frozenset(run.method.items()), not run.init_from))
            for settings, seeds in _by_source(alike)
        ]
        first = on_task[0]
        tasks.append(
            Task(
                settings=first.task,
                dataset=first.dataset,
                fingerprint=first.fingerprint,
                has_success=any("eval/success" in line for run in on_task for line in run.metrics),
                groups=groups,
            )
        )
    return sorted(tasks, key=_task_order), repeats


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
        steps = {"offline.steps": other.method.get("offline.steps")}  # borrowed ones are told at the end
        if bool(other.init_from) == bool(run.init_from) and other.method == steps | run.method:
            return dataclasses.replace(run, fingerprint=other.fingerprint, method=other.method)
    return dataclasses.replace(run, fingerprint=on_same_data[0].fingerprint) if on_same_data else run


def _by_source(alike: list[Run]) -> list[tuple[Settings, list[Run]]]:
    """`init_from` differs by seed, so its path splits a group only where one seed has several."""
    settings = alike[0].method
    if not alike[0].init_from:
        return [(settings, alike)]
    one_seed_from_several = any(
        len({run.init_from for run in same_seed}) > 1 and len({run.result for run in same_seed}) > 1
        for same_seed in partition((run for run in alike if run.result), lambda run: run.seeds)
    )
    if not one_seed_from_several:
        return [(settings | {"init_from": "*"}, alike)]
    parts = partition(alike, source_pattern)
    patterns = [source_pattern(runs[0]) for runs in parts]
    return [
        (settings | {"init_from": pattern if patterns.count(pattern) == 1 else str(runs[0].init_from)}, runs)
        for pattern, runs in zip(patterns, parts, strict=True)
    ]


def source_pattern(run: Run) -> str:
    """The path with a star for the seed: the number after `seed`, or else the last that equals it."""
    path, seed = run.init_from or "", run.pretraining_seed
    before = r".*seed\D?" if re.search(rf"seed\D?{seed}(?!\d)", path) else r".*(?<!\d)"
    return re.sub(rf"^({before}){seed}(?!\d)", r"\1*", path)


def _group(settings: Settings, runs: list[Run], repeats: list[str]) -> Group:
    kept: dict[tuple[int, int], Run] = {}
    for run in runs:
        first = kept.setdefault(run.seeds, run)
        if first is not run:
            caveat = ", though their results differ" if run.result and run.result != first.result else ""
            repeats.append(f"Left out {run.path}: it has the settings and seed of {first.path}{caveat}.")
    ordered = [kept[seeds] for seeds in sorted(kept)]
    return Group(
        settings=settings,
        runs=[run for run in ordered if run.result],
        unfinished=[run for run in ordered if not run.result],
    )
