"""The study's tasks and methods, each method's candidate settings, and those that tuning chose."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

SEEDS, TUNING_SEEDS = range(20), (100, 101)
WITH, WITHOUT = "with-dataset", "without-dataset"

COMMON = ("task=pointmaze-medium", "workers=1", "report=false")
PRETRAINING_ONLY = ("online.steps=0", "eval.every=1000000", "eval.episodes=1", "log.every=1000000")
BUDGET = ("online.steps=18000", "online.envs=8", "online.steps_per_update=12")
RECORDING = ("eval.every=3000", "eval.episodes=24", "log.every=3000", "checkpoint.every=18000")
DATA = {
    "whole": (),
    "corner": ("task.collect.cells=[[4,4],[4,5],[4,6],[5,4],[5,6],[6,5],[6,6]]", "task.collect.steps=50000"),
}


class Task(NamedTuple):
    label: str
    data: str  # tasks with the same data share their pretraining
    change: Sequence[str] = ()


TASKS = {
    "plain": Task("unchanged", "whole"),
    "wall": Task("changed walls", "whole", ("task.change.close=[[5,6]]", "task.change.open=[[5,5]]")),
    "coverage": Task("limited coverage", "corner"),
}


class Arm(NamedTuple):
    label: str
    pretraining: str
    overrides: Sequence[str]
    candidates: Mapping[str, Sequence[str]]  # names in CANDIDATES, for each replay that the method goes with
    chosen: Mapping[str, str]


# Fine-tuning with pretraining's targets and rates.
SLOW = (
    *("replay.n_step=1", "algo.online.actor.learning_rate=1e-3"),
    *("algo.online.critic.learning_rate=1e-3", "algo.online.critic.polyak=0.02"),
)
CANDIDATES: dict[str, Sequence[str]] = {
    "default": (),
    **{f"trusted anchor {w}": (f"algo.trusted_anchor_weight={w}",) for w in (10, 40)},
    **{f"anchor {w}": (f"algo.anchor_weight={w}",) for w in (2, 6)},
    "penalty 0.5": ("algo.online.penalty.weight=0.5",),
    **{
        f"penalty 0.5, anchor {w}": ("algo.online.penalty.weight=0.5", f"algo.anchor_weight={w}")
        for w in (2, 6)
    },
    "slow": SLOW,
    **{f"mix, α {w}": ("replay=mix", f"algo.online.distillation_weight={w}") for w in (10, 3)},
    "slow, β_a 0.2": (*SLOW, "algo.online.actor_penalty=0.2"),
    "β_a 0.2": ("algo.online.actor_penalty=0.2",),
}
TRUSTED = ("default", "trusted anchor 10", "trusted anchor 40")
ANCHORS = ("default", "anchor 2", "anchor 6")
ARMS = {
    "o2o": Arm("o2o", "calql", (), {WITH: TRUSTED, WITHOUT: TRUSTED}, {WITH: "default", WITHOUT: "default"}),
    "beta-0": Arm(
        "β = 0",
        "calql",
        ("algo.beta=0",),
        {WITH: ANCHORS, WITHOUT: ANCHORS},
        {WITH: "anchor 2", WITHOUT: "anchor 6"},
    ),
    "calql": Arm(
        "Cal-QL",
        "calql",
        ("algo=calql",),
        {
            WITH: ("default", "penalty 0.5", "penalty 0.5, anchor 2"),
            WITHOUT: ("default", "penalty 0.5, anchor 2", "penalty 0.5, anchor 6"),
        },
        {WITH: "penalty 0.5", WITHOUT: "penalty 0.5, anchor 6"},
    ),
    # With Cal-QL's critics, so that it starts where the three above do.
    "wsrl": Arm(
        "WSRL",
        "calql",
        ("algo=wsrl", "algo.critic.members=5", "algo.critic.layer_norm=false"),
        {WITHOUT: ANCHORS},
        {WITHOUT: "anchor 2"},
    ),
    "fql": Arm("FQL", "fql", ("algo=fql",), {WITH: ("slow", "mix, α 10", "mix, α 3")}, {WITH: "mix, α 10"}),
    "rebrac": Arm(
        "ReBRAC",
        "rebrac",
        ("algo=rebrac",),
        {WITH: ("slow, β_a 0.2", "β_a 0.2", "default")},
        {WITH: "default"},
    ),
}


class Job(NamedTuple):
    replay: str
    task: str
    arm: str
    candidate: str
    seed: int
    is_tuning: bool

    @property
    def path(self) -> Path:
        if not self.is_tuning:
            return Path("study", self.replay, self.task, f"{self.arm}-seed{self.seed}")
        number = ARMS[self.arm].candidates[self.replay].index(self.candidate)
        return Path("tuning", self.replay, self.task, f"{self.arm}-candidate{number}-seed{self.seed}")

    @property
    def pretraining_name(self) -> str:
        return f"{TASKS[self.task].data}-{ARMS[self.arm].pretraining}-seed{self.seed}"

    def _shared(self) -> list[str]:
        return [*COMMON, *DATA[TASKS[self.task].data], f"seed={self.seed}"]

    def pretraining_overrides(self) -> list[str]:
        return [*self._shared(), f"algo={ARMS[self.arm].pretraining}"]

    def overrides(self) -> list[str]:
        method = [*ARMS[self.arm].overrides, *CANDIDATES[self.candidate]]
        method += ["replay=online"] * (self.replay == WITHOUT)
        return [*self._shared(), *BUDGET, *RECORDING, *TASKS[self.task].change, *method]


def jobs(is_tuning: bool, seeds: Sequence[int] | None = None) -> list[Job]:
    """Seed by seed, so that a study which is cut short is a smaller one."""
    seeds = seeds or (TUNING_SEEDS if is_tuning else SEEDS)
    return [
        Job(replay, task, name, candidate, seed, is_tuning)
        for seed, replay, task, (name, arm) in itertools.product(seeds, (WITH, WITHOUT), TASKS, ARMS.items())
        if replay in arm.candidates
        for candidate in (arm.candidates[replay] if is_tuning else [arm.chosen[replay]])
    ]
