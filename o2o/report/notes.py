"""What completes the names in a table. Each table gets the notes on its own tasks and methods."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from o2o.report import provenance
from o2o.report.differences import learning_differences, renamed
from o2o.report.groups import Group, Task
from o2o.report.settings import describe
from o2o.report.task_names import not_the_benchmark, unsaid_of_tasks


def notes_on(groups: Collection[Group], everywhere: Sequence[Task]) -> list[str]:
    narrowed = (replace(task, groups=[g for g in task.groups if g in groups]) for task in everywhere)
    tasks = [task for task in narrowed if task.groups]
    shared = tasks[0].groups[0].shared
    notes = [f"Every run has {describe(shared, ', ')}."] * bool(shared)
    for source in (
        not_the_benchmark,
        unsaid_of_tasks,
        renamed,
        learning_differences,
        provenance.borrowed_pretrainings,
        provenance.derived_values,
        provenance.gaits,
        provenance.own_code,
        provenance.unpublished,
    ):
        notes += source(tasks)
    return list(dict.fromkeys(notes))
