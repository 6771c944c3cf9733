"""What the three studies of O2O-LSVI share: linear learners, compared with LSVI-UCB at one radius."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from o2o.exact.environments import random_linear
from o2o.exact.function_classes import LinearClass, Ridge
from o2o.exact.lsvi import LSVIUCB, O2OLSVI
from o2o.exact.mdp import LinearMDP
from o2o.exact.references import separable_reference
from o2o.studies import styles
from o2o.studies.base import Measured, Study, check_memory
from o2o.studies.measures import audited_rounds, lsvi_numbers
from o2o.studies.results import Numbers, Panel, over_episodes
from o2o.validation import Count, NonNegative, Positive, Several, Share

BASELINE = "LSVI-UCB"
HEADLINE = (
    "regret",
    "regret_minus_baseline",
    "trusted",
    "bounds_failed_share",
    "wrong_trusted_failed_trials",
)


@dataclass(frozen=True, kw_only=True)
class AdaptationStudy(Study):
    dimension: Count
    ridge: Ridge

    def __post_init__(self) -> None:
        super().__post_init__()
        check_memory("trials × horizon × dimension²", 2 * self.trials * self.horizon * self.dimension**2)

    def linear_class(self, mdp: LinearMDP) -> LinearClass:
        return LinearClass(trials=self.trials, horizon=self.horizon, features=mdp.features, ridge=self.ridge)

    def compare(
        self, mdp: LinearMDP, references: Mapping[str, tuple[np.ndarray, float]]
    ) -> tuple[dict[str, Measured], dict[str, Numbers]]:
        """Runs LSVI-UCB, and O2O-LSVI with each reference and its β."""
        learners = {BASELINE: LSVIUCB(function_class=self.linear_class(mdp), radius=self.radius)}
        for label, (reference, beta) in references.items():
            learners[label] = O2OLSVI(
                function_class=self.linear_class(mdp), radius=self.radius, reference=reference, beta=beta
            )
        records = self.record(
            {
                label: audited_rounds(mdp, each, self.episodes, self.rng("play"))
                for label, each in learners.items()
            }
        )
        return records, {
            label: lsvi_numbers(mdp, learner, records[label], records[BASELINE])
            for label, learner in learners.items()
        }


@dataclass(frozen=True, kw_only=True)
class RandomLinearStudy(AdaptationStudy):
    states: Count
    actions: Several
    concentration: Positive
    beta: NonNegative
    rho: Share

    def __post_init__(self) -> None:
        super().__post_init__()
        entries = self.horizon * self.states * self.actions
        check_memory("horizon × states × actions", entries * (2 * self.states + 8 * self.trials))

    @cached_property
    def mdp(self) -> LinearMDP:
        return random_linear(
            states=self.states,
            actions=self.actions,
            dimension=self.dimension,
            horizon=self.horizon,
            concentration=self.concentration,
            rng=self.rng("problem"),
        )

    def separable_references(self, beta: float, rho: float) -> np.ndarray:
        """One for each trial."""
        rng = self.rng("reference")
        return np.stack(
            [separable_reference(self.mdp, beta=beta, rho=rho, rng=rng) for _ in range(self.trials)]
        )


def regret_of_uniform_play(mdp: LinearMDP) -> float:
    return float(mdp.start @ mdp.regret(np.full(mdp.shape, 1 / mdp.shape[2])))


def _panel(
    title: str, y_label: str, records: Mapping[str, Measured], y: Callable[[Measured], np.ndarray]
) -> Panel:
    curves = [
        over_episodes(label, y(record), styles.series(index))
        for index, (label, record) in enumerate(records.items())
    ]
    return Panel(title=title, y_label=y_label, curves=curves)


def regret_panel(title: str, records: Mapping[str, Measured], baseline: Measured) -> Panel:
    """`records` are by the label to show."""
    panel = _panel(title, "cumulative regret", records, lambda record: record["regret"].cumsum(axis=1))
    panel.curves.append(over_episodes(BASELINE, baseline["regret"].cumsum(axis=1), styles.BASELINE))
    return panel


def trust_panel(title: str, records: Mapping[str, Measured]) -> Panel:
    return _panel(title, "share of pairs trusted", records, lambda record: record["trusted"])
