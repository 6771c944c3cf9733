"""O2O-LSVI with a reference that is off by up to τ everywhere, or is learned from data with gaps."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from o2o.exact.function_classes import TabularClass
from o2o.exact.references import ERRORS, learned_reference, with_error
from o2o.studies import styles
from o2o.studies.adaptation import (
    BASELINE,
    HEADLINE,
    RandomLinearStudy,
    regret_of_uniform_play,
    regret_panel,
    trust_panel,
)
from o2o.studies.base import Measured, Sweep, check_memory
from o2o.studies.results import Curve, Panel, Results
from o2o.validation import Count, NonNegative, Whole, check

LEARNED = "O2O-LSVI, learned reference"


def _label(tau: float, errors: str) -> str:
    return f"O2O-LSVI, tau={tau:g}, {errors}" if tau else "O2O-LSVI, tau=0"


@dataclass(frozen=True, kw_only=True)
class Misspecified(RandomLinearStudy):
    name = "misspecified"

    taus: Sweep[NonNegative]
    offline_episodes: Whole
    offline_actions: Count

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_offline_episodes(self.offline_episodes)
        check("study.offline_actions", self.offline_actions, Annotated[Count, Field(le=self.actions)])
        check_memory("trials × states²", self.trials * self.horizon * self.actions * self.states**2)

    @property
    def _taus(self) -> list[float]:
        return sorted({0, *self.taus})  # the others are measured against 0

    def _learned_references(self) -> np.ndarray:
        """Fitted in a table, which knows nothing of the actions that the data leaves out."""
        behaviour = np.zeros(self.mdp.shape)
        behaviour[..., : self.offline_actions] = 1 / self.offline_actions
        data = self.mdp.collect(
            behaviour, episodes=self.offline_episodes, trials=self.trials, rng=self.rng("data")
        )
        return learned_reference(
            TabularClass(trials=self.trials, shape=self.mdp.shape, ridge=0), data, radius=0
        )

    def run(self) -> Results:
        separable = self.separable_references(self.beta, self.rho)
        references = {}
        for errors in ERRORS:
            for tau in self._taus:
                rng = self.rng("data")
                moved = [with_error(self.mdp, each, tau=tau, errors=errors, rng=rng) for each in separable]
                references[_label(tau, errors)] = np.stack(moved), self.beta
        references[LEARNED] = self._learned_references(), self.beta
        records, numbers = self.compare(self.mdp, references)

        totals = {label: record["regret"].sum(axis=1) for label, record in records.items()}
        for errors in ERRORS:
            for tau in self._taus[1:]:
                extra = totals[_label(tau, errors)] - totals[_label(0, errors)]
                numbers[_label(tau, errors)]["extra_regret_over_HKtau"] = extra / (
                    self.horizon * self.episodes * tau
                )
        problem = {"uniform_play_regret_per_episode": regret_of_uniform_play(self.mdp)}
        return Results({"misspecified": self._figure(records, totals)}, numbers, problem, HEADLINE)

    def _figure(self, records: dict[str, Measured], totals: dict[str, np.ndarray]) -> list[list[Panel]]:
        columns = {
            f"O2O-LSVI, {errors} errors, β = {self.beta:g}": {
                f"τ = {tau:g}": records[_label(tau, errors)] for tau in self._taus
            }
            for errors in ERRORS
        }
        taus = np.array(self._taus)
        final = [
            Curve(
                f"{errors} errors",
                taus,
                np.column_stack([totals[_label(tau, errors)] for tau in taus]),
                style,
            )
            for errors, style in zip(ERRORS, (styles.series(5), styles.series(4)), strict=True)
        ]
        final.append(Curve(BASELINE, taus, np.column_stack([totals[BASELINE]] * len(taus)), styles.BASELINE))
        learned = {"O2O-LSVI": records[LEARNED]}
        learned_title = f"Reference learned from {self.offline_actions} of {self.actions} actions"
        return [
            [
                *(regret_panel(title, shown, records[BASELINE]) for title, shown in columns.items()),
                regret_panel(learned_title, learned, records[BASELINE]),
            ],
            [
                *(trust_panel(title, shown) for title, shown in columns.items()),
                Panel(
                    title=f"After {self.episodes:,} episodes",
                    x_label="τ",
                    y_label="cumulative regret",
                    curves=final,
                    points=True,
                ),
            ],
        ]
