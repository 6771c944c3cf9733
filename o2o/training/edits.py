"""Holds a run to the code that it, its other seeds and its borrowed pretraining were made with."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from o2o.errors import O2OError
from o2o.runs.checkpoints import Checkpoints
from o2o.runs.code import AGENTS, Code, Version, equivalents
from o2o.runs.folder import RunFolder
from o2o.training.experiment import Experiment
from o2o.training.starting_point import Borrowed


class Earlier(NamedTuple):
    path: Path
    code: Code
    is_seed: bool  # whether it has this run's settings, but for the seed


def code_in_use(folder: RunFolder) -> Code:
    """The parts that have left something to go on from. Any other may be mended freely."""
    checkpoints, code = Checkpoints(folder.path).folder, folder.origin().code if folder.exists() else {}
    if folder.has_finished() or any(checkpoints.glob("online-*.pt")):
        return code
    return {part: code[part] for part in code if part != "online" and any(checkpoints.glob("*.pt"))}


def _neighbours(experiment: Experiment) -> Iterator[Earlier]:
    """The other runs of its sweep, or beside it, from the oldest on."""
    own, plain = experiment.run_dir.absolute(), experiment.plain_settings()
    configs = (experiment.sweep or own.parent).glob("**/config.yaml" if experiment.sweep else "*/config.yaml")
    for config in sorted(configs, key=lambda path: path.stat().st_mtime_ns):
        if config.parent.absolute() != own:
            with suppress(O2OError, OSError, KeyError, TypeError):  # a damaged run is no reason to stop
                folder = RunFolder(config.parent)
                yield Earlier(folder.path, code_in_use(folder), folder.is_seed_of(plain, experiment.reads))


def _held_to(experiment: Experiment, earlier: Earlier, change: str, remedy: str) -> None:
    if not experiment.ignores_edits:
        raise O2OError(
            f"{earlier.path} {change}. Undo the change, or {remedy}. "
            "Only if it can't change any result, pass ignore_edits=true."
        )
    print(f"Ignoring an edit: {earlier.path} {change}.", flush=True)


def _borrowed_version(experiment: Experiment, borrowed: Borrowed) -> Version | None:
    """Its weights mean what they did only while the code that they pass through is the same."""
    then, now = borrowed.version, experiment.agents
    if then is None or not borrowed.is_new:
        return then
    loaded = now["offline"].sources | now["online"].sources
    edited = replace(then, sources={name: loaded.get(name, each) for name, each in then.sources.items()})
    edited = now["offline"] if now["offline"].name == then.name else edited
    if edited.digest not in (then.digest, *then.same_as):
        source = Earlier(Path(str(experiment.init_from)), {}, False)
        _held_to(experiment, source, then.change_to(edited), "pretrain anew")
    return then.joined(edited)


def code_to_record(experiment: Experiment, environment: Version, borrowed: Borrowed | None) -> Code:
    """Refuses an edit, unless the user has said that it doesn't matter, now or before."""
    code = {phase: experiment.agents[phase] for phase in AGENTS} | {"environment": environment}
    if not experiment.settings.pretrains:
        del code["offline"]
    if borrowed and (version := _borrowed_version(experiment, borrowed)):
        code["offline"] = version

    own = Earlier(experiment.run_dir, code_in_use(RunFolder(experiment.run_dir)), True)
    looks_around = (experiment.sweep or experiment.ignores_edits) and any(v.sources for v in code.values())
    neighbours = list(_neighbours(experiment)) if looks_around else []
    binding = [own, *(each for each in neighbours if each.is_seed and experiment.sweep)]
    is_about_source = borrowed and "offline" in code and code["offline"] != borrowed.version
    for part, now in code.items():
        if borrowed and part == "offline":
            continue
        earlier = [each for each in binding if part in each.code]
        if experiment.ignores_edits and not (earlier or is_about_source):  # since the latest such run
            alike = [each for each in neighbours if part in each.code and each.code[part].name == now.name]
            alike = [each for each in alike if each.code[part].spec == now.spec]
            earlier = sorted(alike, key=lambda each: each.is_seed)[-1:]
        for each in earlier:
            then = each.code[part]
            same = equivalents([code[part], *(other.code[part] for other in earlier)])
            if same[then.digest] != same[now.digest]:
                _held_to(experiment, each, then.change_to(now), "choose another run_dir")
            code[part] = code[part].joined(then)
    return code
