"""DISC-GOLF against GOLF with good, partial and adversarial data, on a tabular and a block MDP."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from o2o.exact.coverage import concentrability
from o2o.exact.golf import DISCGOLF, check_fits
from o2o.exact.lock import Lock, lock
from o2o.exact.mdp import greedy
from o2o.exact.online import play
from o2o.studies import styles
from o2o.studies.base import Measured, Study
from o2o.studies.measures import failure_numbers, regret_numbers
from o2o.studies.results import Numbers, Panel, Results, over_episodes
from o2o.validation import Whole

HEADLINE = (
    "regret",
    "regret_minus_baseline",
    "offline_only_regret",
    "concentrability",
    "bounds_failed_share",
)


def behaviours(problem: Lock) -> dict[str, np.ndarray]:
    """Optimal; optimal in one live state and always the same wrong action in the other; wrong in both."""
    mdp = problem.mdp
    optimal = greedy(mdp.q_star)
    indifferent = (optimal > 0).all(axis=-1, keepdims=True)
    wrong = np.where(indifferent, optimal, np.roll(optimal, 1, axis=-1))
    partial = np.where((problem.latent == 0)[:, None], optimal, wrong)
    return {"good": optimal, "partial": partial, "adversarial": wrong}


def _coverage(problem: Lock, behaviour: np.ndarray) -> Numbers:
    mdp = problem.mdp
    optimal, offline = mdp.occupancy(greedy(mdp.q_star)), mdp.occupancy(behaviour)
    return {
        "concentrability": float(concentrability(optimal, offline).max()),
        "offline_partition_concentrability": float(concentrability(optimal, offline, offline > 0).max()),
    }


@dataclass(frozen=True, kw_only=True)
class Golf(Study):
    name = "golf"

    offline_episodes: Whole
    actions: int
    slip: float
    observations: int
    enumeration_limit: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_offline_episodes(self.offline_episodes)
        for problem in self._problems.values():
            check_fits(problem.function_class, self.trials, self.enumeration_limit)

    @cached_property
    def _problems(self) -> dict[str, Lock]:
        return {"tabular": self._lock(1), "block": self._lock(self.observations)}

    def _lock(self, observations: int) -> Lock:
        return lock(
            observations=observations,
            actions=self.actions,
            horizon=self.horizon,
            slip=self.slip,
            enumeration_limit=self.enumeration_limit,
            rng=self.rng("problem"),
        )

    def _rounds(self, problem: Lock, behaviour: np.ndarray | None) -> Iterator[Measured]:
        mdp, offline = problem.mdp, []
        if behaviour is not None:
            offline = mdp.collect(
                behaviour, episodes=self.offline_episodes, trials=self.trials, rng=self.rng("data")
            )
        learner = DISCGOLF(
            function_class=problem.function_class,
            offline=offline,
            radius=self.radius,
            trials=self.trials,
            enumeration_limit=self.enumeration_limit,
            rng=self.rng("ties"),
        )
        offline_only = mdp.regret(greedy(learner.q(learner.fitted_member()))) @ mdp.start
        q_star = problem.function_class.find(mdp.q_star)
        for round_ in play(mdp, learner, episodes=self.episodes, rng=self.rng("play")):
            yield {
                "regret": round_.regret,
                "offline_only": offline_only,
                "bounds_failed": ~learner.contains(q_star),
            }

    def run(self) -> Results:
        problems, learners = self._problems, {}
        for kind, problem in problems.items():
            learners[f"{kind}, GOLF"] = self._rounds(problem, None)
            for quality, behaviour in behaviours(problem).items():
                learners[f"{kind}, DISC-GOLF, {quality} data"] = self._rounds(problem, behaviour)
        records = self.record(learners)

        numbers, panels = {}, []
        for kind, problem in problems.items():
            baseline = records[f"{kind}, GOLF"]
            numbers[f"{kind}, GOLF"] = regret_numbers(baseline, baseline) | failure_numbers(baseline)
            curves = [over_episodes("GOLF", baseline["regret"].cumsum(axis=1), styles.BASELINE)]
            for index, (quality, behaviour) in enumerate(behaviours(problem).items()):
                shown = f"DISC-GOLF, {quality} data"
                record = records[f"{kind}, {shown}"]
                numbers[f"{kind}, {shown}"] = {
                    **regret_numbers(record, baseline),
                    "offline_only_regret": record["offline_only"].sum(axis=1),
                    **_coverage(problem, behaviour),
                    **failure_numbers(record),
                }
                curves.append(over_episodes(shown, record["regret"].cumsum(axis=1), styles.series(index)))
            title = f"{kind.capitalize()} MDP, {problem.function_class.size:,} functions"
            panels.append(Panel(title=title, y_label="cumulative regret", curves=curves))
        sizes = {f"{kind}_class_size": float(each.function_class.size) for kind, each in problems.items()}
        return Results({"golf": [panels]}, numbers, sizes, HEADLINE)
