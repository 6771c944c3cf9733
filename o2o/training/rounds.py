"""Adds a round of recorded episodes to a run. Nothing is written until all of it has been checked."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from o2o.common.nested import first_difference, is_under
from o2o.data.load import Dataset, has_simulator
from o2o.data.recorded import Recorded, read_recorded
from o2o.data.source import Source
from o2o.data.transitions import Transitions
from o2o.errors import O2OError
from o2o.runs.checkpoints import Checkpoints
from o2o.runs.folder import FREE_SETTINGS, RunFolder
from o2o.runs.rounds import Round, Rounds
from o2o.schema import NO_SIMULATOR, RunSettings
from o2o.training.experiment import Experiment
from o2o.training.summary import describe_round

OF_A_ROUND = (*FREE_SETTINGS, "algo.online", "replay")


@dataclass(frozen=True, kw_only=True)
class NextRound:
    name: str
    source: Source
    experiment: Experiment  # the run's own, with the round's overrides
    overrides: Sequence[str]
    accept: Sequence[str]  # the checks that these episodes may fail


def check_may_set(key: str, stored: Experiment) -> None:
    """A round may change how the online agent learns, and nothing that gave its weights their meaning."""
    if is_under(key, ["online"]):
        raise O2OError(f"{key} is for steps in a simulator. A round's length is rounds.updates.")
    fixed = [f"algo.online.{name}" for name in ("_target_", "name", "offline", *stored.architecture)]
    if not is_under(key, OF_A_ROUND) or is_under(key, fixed):
        raise O2OError(
            f"A round can't change {key.replace('algo.online.', 'algo.')}: the task, the networks, the "
            "reference, the reward's unit and the observation statistics stay those of pretraining. "
            "Start another run with o2o train."
        )


def as_fed(experiment: Experiment, folder: RunFolder) -> Experiment:
    """Without a simulator, and after a first round, the online steps are those that rounds have brought."""
    settings, asked_for, rounds = experiment.settings, experiment.composed.asked_for(), folder.rounds()
    if is_simulated := has_simulator(settings.task):
        if "task.held_out" in asked_for:
            raise O2OError("task.held_out has no effect: a run with a simulator is scored there.")
    else:
        task = replace(settings.task, env_id=NO_SIMULATOR)
        experiment = replace(experiment, settings=replace(settings, task=task))
        if "online.steps" not in asked_for and not experiment.goes_on_from_config:
            experiment = experiment.ending_at(0)  # a preset's steps are for a simulator
    if (is_simulated and not rounds) or folder.summary_before_extension(experiment.plain_settings()):
        return experiment
    steps = rounds[-1].end if rounds else 0
    if "online.steps" in asked_for and settings.online.steps != steps:
        cause = (
            "has gone on from recorded episodes" if rounds else "has no simulator, which task.env_id names"
        )
        raise O2OError(
            f"online.steps={settings.online.steps} can't be taken, since this run {cause}. "
            "To fine-tune on recorded episodes: o2o finetune RUN_DIR DATA"
        )
    return experiment.ending_at(steps)


def with_round(stored: Experiment, dataset: Dataset, folder: RunFolder, new: NextRound) -> Experiment:
    """The experiment that takes the run to the round's end. Episodes that it has already add nothing."""
    files, rounds, start = Rounds(folder.path), folder.rounds(), folder.settings()["online"]["steps"]
    wanted = replace(new.experiment, settings=_as_placed(new.experiment, stored))
    if is_retry := bool(rounds) and folder.has_diverged():
        *rounds, diverged = rounds
        start = diverged.start
    known = [dataset.transitions, *(Transitions.of(files.arrays(each)) for each in rounds)]
    # The dataset's ways of recording may go on, but no policy of the run acts outside the bounds.
    accept = [*(check for check in dataset.findings.accepted if check != "actions"), *new.accept]
    recorded = read_recorded(new.name, new.source, dataset.task, known, accept)
    if recorded is None:
        print(f"No round is added: the run has every episode of {new.name}, and keeps their first rewards.")
        if not folder.has_finished():
            folder.check_accepts(wanted.plain_settings(), wanted.reads)
        return stored
    if not (folder.has_finished() or is_retry):
        raise O2OError(f"{folder.path} has not finished, and takes no round yet. Go on with o2o resume.")
    _check_takes_up(stored, wanted, folder, start)

    added = _as_round(new, recorded, number=len(rounds) + 1, start=start)
    print(describe_round(added, wanted.settings, recorded.notes), flush=True)
    if is_retry:
        print(f"It takes the place of the round that diverged, from {diverged.source}.")
        Checkpoints(folder.path).drop_after(start)
    files.add(added, recorded.transitions.arrays())
    return wanted.ending_at(added.end)


def _as_placed(wanted: Experiment, stored: Experiment) -> RunSettings:
    """With what starting the run has settled since the overrides were read."""
    own = stored.settings
    return replace(wanted.settings, task=own.task, device=own.device, online=own.online)


def _check_takes_up(stored: Experiment, wanted: Experiment, folder: RunFolder, start: int) -> None:
    """From the hand-over, any agent can. Later, its state must be what the checkpoint holds."""
    if not start:
        return
    saved = Checkpoints(folder.path).newest()
    if saved is None or saved.phase != "online" or (folder.has_finished() and saved.step != start):
        raise O2OError(
            f"{folder.path} has no whole checkpoint of its latest policy, at online step {start:,}. "
            "Delete its summary.json, and o2o resume trains that again."
        )
    before, after = (
        {name: list(tensor.shape) for name, tensor in each.online.toy().state_dict().items()}
        for each in (stored, wanted)
    )
    if before != after:
        change = first_difference({"algo": stored.online.arguments}, {"algo": wanted.online.arguments})
        raise O2OError(
            f"{folder.path} has fine-tuned with {change}. That would add or remove a part of the agent, "
            "which only a first round may do."
        )


def _as_round(new: NextRound, recorded: Recorded, *, number: int, start: int) -> Round:
    data, length = recorded.transitions, new.experiment.settings.rounds
    episodes = len(data.episode_ends)
    return Round(
        number=number,
        source=new.name,
        start=start,
        transitions=len(data),
        episodes=episodes,
        updates=length.updates or max(1, round(length.updates_per_step * len(data))),
        mean_return=float(data.raw_rewards.sum(dtype=float)) / episodes,
        success=recorded.success,
        success_from=recorded.success_from,
        overrides=list(new.overrides),
        fingerprint=data.fingerprint,
    )
