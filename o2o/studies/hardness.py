"""The lower bound's hard instance, where the reference is close to Q* and says nothing about the actions."""

from dataclasses import dataclass

import numpy as np

from o2o.exact.environments import hard_instance
from o2o.exact.mdp import LinearMDP, greedy
from o2o.studies import styles
from o2o.studies.adaptation import BASELINE, HEADLINE, AdaptationStudy, regret_panel, trust_panel
from o2o.studies.base import Sweep
from o2o.studies.results import Results, over_episodes
from o2o.validation import NonNegative


@dataclass(frozen=True, kw_only=True)
class Hardness(AdaptationStudy):
    name = "hardness"

    gamma: float
    betas: Sweep[NonNegative]

    def __post_init__(self) -> None:
        super().__post_init__()
        self._instance(self.gamma)  # checks its own settings

    def _instance(self, gamma: float) -> LinearMDP:
        return hard_instance(
            dimension=self.dimension, horizon=self.horizon, gamma=gamma, rng=self.rng("problem")
        )

    def run(self) -> Results:
        mdp, close = self._instance(self.gamma), self._instance(0).q_star
        # Q* itself is the control: it shows what a reference can buy here.
        cases = [("close", close, beta) for beta in self.betas] + [("exact", mdp.q_star, max(self.betas))]
        references = {f"O2O-LSVI, {kind} reference, beta={beta:g}": (q, beta) for kind, q, beta in cases}
        records, numbers = self.compare(mdp, references)

        shown = {
            f"{kind} reference, β = {beta:g}": records[label]
            for (kind, _, beta), label in zip(cases, references, strict=True)
        }
        distance = float(abs(close - mdp.q_star).max())
        title = f"O2O-LSVI; close is within {distance:.2g} of Q*"
        regret = regret_panel(title, shown, records[BASELINE])
        following = float(mdp.start @ mdp.regret(greedy(close)))
        line = np.full((self.trials, self.episodes), following).cumsum(axis=1)
        regret.curves.append(over_episodes("greedy on the close one", line, styles.GUIDE))
        problem = {
            "reference_distance": distance,
            "regret_of_following_the_reference": following * self.episodes,
        }
        return Results({"hardness": [[regret, trust_panel("O2O-LSVI", shown)]]}, numbers, problem, HEADLINE)
