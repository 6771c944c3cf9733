"""What a run is, worked out once when it starts: what was changed, its pretraining, and its code."""

from dataclasses import dataclass, field
from typing import Any, Self

from o2o.common.nested import Nested, beyond, flatten, is_under
from o2o.runs.code import Code
from o2o.settings.compose import Composed
from o2o.settings.departures import defaults_for, departures, without_copies

# Where and how a run was computed, as opposed to what it computed.
INCIDENTAL = (
    *("seed", "run_dir", "init_from", "report", "task.accept", "ignore_edits", "preset.published"),
    *("workers", "checkpoint", "wandb", "tensorboard", "log", "device", "threads", "cuda_graph", "compile"),
)
OFFLINE_CLASS = "algo.offline._target_"
BORROWED_FROM = "pretraining"  # no setting: the agent, where `init_from` brought another one's


@dataclass(frozen=True, kw_only=True)
class Pretraining:
    steps: int
    seed: int
    n_step: int = 1
    agent: Nested | None = None  # its _target_ and all its arguments; None where no record of them is left


@dataclass(frozen=True, kw_only=True)
class Origin:
    pretraining: Pretraining | None  # the run's own, or the one that `init_from` brought
    overrides: dict[str, Any]  # by dotted key, however they were given
    defaults: dict[str, Any]  # the values that those replaced
    code: Code = field(default_factory=dict)

    @classmethod
    def of(cls, settings: Nested, pretraining: Pretraining | None, composed: Composed | None = None) -> Self:
        """Without `composed`, the run is held against the installed defaults."""
        defaults = defaults_for(settings, composed)
        changed = departures(as_trained(settings, pretraining), defaults)
        changed = {key: pair for key, pair in changed.items() if not is_under(key, INCIDENTAL)}
        if settings["init_from"] and OFFLINE_CLASS in changed:
            # That another class takes other arguments goes without saying.
            shared, classes = flatten(settings["algo"], "algo.offline."), changed[OFFLINE_CLASS]
            theirs, ours = (str(target).rpartition(".")[2].lower() for target in classes)
            changed = {BORROWED_FROM: (theirs, ours)} | {
                key: pair
                for key, pair in changed.items()
                if key in shared or not is_under(key, ["algo.offline"])
            }
        if settings["algo"]["name"] != defaults.written["algo"]["name"]:  # its name stands for its classes
            changed = {key: pair for key, pair in changed.items() if not key.endswith("._target_")}
        if settings["init_from"] and pretraining is None:  # an unfinished run from before origins
            changed.pop("offline.steps", None)
        return cls(
            pretraining=pretraining,
            overrides={key: value for key, (value, _) in changed.items()},
            defaults={key: default for key, (_, default) in changed.items()},
        )

    def continued(self, before: Nested, now: Nested, pretraining: Pretraining | None) -> Self:
        """For a run that goes on from its own config.yaml, without the files that gave it its defaults."""
        old, new = flatten(before), flatten(now)
        changed = [key for key in new if new[key] != old.get(key) and not is_under(key, INCIDENTAL)]
        defaults = {key: old.get(key) for key in changed} | self.defaults
        values = self.overrides | {key: new[key] for key in changed}
        overrides = {key: value for key, value in values.items() if value != defaults[key]}
        return type(self)(
            pretraining=pretraining, overrides=overrides, defaults={key: defaults[key] for key in overrides}
        )


def as_trained(settings: Nested, pretraining: Pretraining | None) -> Nested:
    """The settings, with those of a borrowed pretraining in place of the run's own, which were never used."""
    if settings["init_from"] and pretraining:
        algo = settings["algo"]
        offline = beyond(algo, pretraining.agent) if pretraining.agent else algo["offline"]
        schedule = {"steps": pretraining.steps, "n_step": pretraining.n_step}
        settings = settings | {"offline": schedule, "algo": algo | {"offline": offline}}
    return without_copies(settings)
