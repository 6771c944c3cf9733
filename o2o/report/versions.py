"""Keeps apart the runs that other code made, by giving them a setting that says which."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from o2o.report.runs import Run
from o2o.report.settings import CODE, Settings, differing
from o2o.runs.code import AGENTS, ENVIRONMENT, equivalents

UNRECORDED = "unrecorded"
SHOWN_DIGITS, LONGEST_ARGUMENT = 6, 40


def _versions(runs: Sequence[Run], part: str) -> list[str | None]:
    """Each run's. One that recorded none goes with the others, if those agree."""
    same = equivalents(run.origin.code[part] for run in runs if part in run.origin.code)
    known = set(same.values())
    unknown = UNRECORDED if len(known) > 1 else next(iter(known), None)
    return [same[run.origin.code[part].digest] if part in run.origin.code else unknown for run in runs]


def by_environment(runs: Sequence[Run]) -> list[Run]:
    """For runs of one task. They are told apart by their arguments, or else by a digest."""
    versions = _versions(runs, ENVIRONMENT)
    if len(set(versions)) == 1:
        return list(runs)
    specs: dict[str | None, Settings] = {
        version: run.origin.code[ENVIRONMENT].spec
        for run, version in zip(runs, versions, strict=True)
        if version != UNRECORDED
    }
    keys = differing(specs.values())
    keys = [key for key in keys if all(len(spec.get(key, "")) <= LONGEST_ARGUMENT for spec in specs.values())]
    named = {version: {key: spec[key] for key in keys if key in spec} for version, spec in specs.items()}

    def settings(version: str | None) -> Settings:
        own = named.get(version, {CODE: UNRECORDED})
        own = own | {CODE: str(version)[:SHOWN_DIGITS]} if list(named.values()).count(own) > 1 else own
        return {f"task.env.{key}": value for key, value in own.items()}

    return [replace(run, task=run.task | settings(each)) for run, each in zip(runs, versions, strict=True)]


def by_agent(seeds: Sequence[Run], everywhere: Sequence[Run]) -> list[Run]:
    """For runs that differ only by seed. A version is named wherever the report has several of that class."""
    shown: list[list[str | None]] = [[] for _ in seeds]
    for part in AGENTS:
        names = {run.origin.code[part].name for run in seeds if part in run.origin.code}
        family = (run.origin.code.get(part) for run in everywhere)
        same = equivalents(version for version in family if version and version.name in names)
        versions = _versions(seeds, part)  # what was said of an edit under other settings pools nothing here
        is_split = len(set(versions)) > 1
        if is_split or len(set(same.values())) > 1:
            for own, version in zip(shown, versions, strict=True):
                own.append(version if is_split else same[str(version)])
    labels = [UNRECORDED if UNRECORDED in own else _label(own) for own in shown]
    return [
        replace(run, method=run.method | {CODE: label}) if own else run
        for run, own, label in zip(seeds, shown, labels, strict=True)
    ]


def _label(digests: Sequence[str | None]) -> str:
    """As the runs' own files have them, so that a search finds them. Each phase's class has one."""
    return "+".join(dict.fromkeys(digest[:SHOWN_DIGITS] for digest in digests if digest))


def code_notes(runs: Sequence[Run], where: str) -> Iterator[str]:
    """For the runs of one row."""
    versions = [version for run in runs for version in run.origin.code.values()]
    if any(version.same_as for version in versions):
        yield f"{where}: edits to the code were said not to matter (ignore_edits), and split nothing."
    if any(version.sources for version in versions) and not all(run.origin.code for run in runs):
        yield f"{where}: some runs are from before o2o recorded code, and are taken to have that of the rest."
