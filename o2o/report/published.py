"""What others have published on D4RL's AntMaze v2, and which of a report's tasks it may stand beside."""

import csv
from collections.abc import Iterator
from importlib.resources import files
from pathlib import PurePath
from typing import NamedTuple

from o2o.d4rl.catalogue import TASKS
from o2o.report.groups import Task

SOURCES = {
    "CORL": "Tarasov et al., CORL: Research-oriented Deep Offline Reinforcement Learning Library. From the "
    "offline-to-online tables in the README of github.com/corl-team/CORL.",
    "Li and Zhang": "Provably Efficient Offline-to-Online Value Adaptation with General Function "
    "Approximation, arXiv 2604.13966, Table 1.",
}
SEEDS, PROTOCOL = 4, "offline.steps=1000000, online.steps=1000000"  # of both sources


class Published(NamedTuple):
    """Means, with the digits that the source prints. An empty one was not published."""

    task: str
    method: str
    source: str
    offline: str
    final: str
    regret: str


def is_official(task: Task) -> bool:
    """Whether it has the benchmark's environment, score and file. The last is known only by its name."""
    name = task.settings["task.name"]
    return (
        name in TASKS
        and PurePath(task.dataset).name in (name, TASKS[name].file_name)
        and task.score_is == "success"
        and task.overrides.keys() <= {"task.dataset", "task.score"}
        and not any(run.problems for group in task.groups for run in group.runs)
    )


def published_on(task: Task) -> Iterator[Published]:
    if is_official(task):
        lines = files("o2o.report").joinpath("published.csv").read_text(encoding="utf-8").splitlines()
        results = (Published(**record) for record in csv.DictReader(lines))
        yield from (result for result in results if result.task == task.settings["task.name"])
