"""O2O-LSVI against LSVI-UCB on a random linear MDP, as the reference's ρ and β vary."""

from dataclasses import dataclass

from o2o.studies.adaptation import (
    BASELINE,
    HEADLINE,
    RandomLinearStudy,
    regret_of_uniform_play,
    regret_panel,
    trust_panel,
)
from o2o.studies.base import Sweep
from o2o.studies.results import Results
from o2o.validation import NonNegative, Share


def _label(beta: float, rho: float) -> str:
    return f"O2O-LSVI, beta={beta:g}, rho={rho:g}"


def _share(rho: float) -> str:
    """A reference is spoilt a state at a time, so its ρ may fall short of the one asked for."""
    return f"ρ {'≤' if 0 < rho < 1 else '='} {rho:g}"


@dataclass(frozen=True, kw_only=True)
class Separable(RandomLinearStudy):
    name = "separable"

    betas: Sweep[NonNegative]
    rhos: Sweep[Share]

    def run(self) -> Results:
        cases = [(self.beta, rho) for rho in self.rhos] + [(beta, self.rho) for beta in self.betas]
        references = {(beta, rho): self.separable_references(beta, rho) for beta, rho in cases}
        records, numbers = self.compare(
            self.mdp, {_label(beta, rho): (reference, beta) for (beta, rho), reference in references.items()}
        )
        columns = {
            f"O2O-LSVI with β = {self.beta:g}": {
                _share(rho): records[_label(self.beta, rho)] for rho in self.rhos
            },
            f"O2O-LSVI with {_share(self.rho)}": {
                f"β = {beta:g}": records[_label(beta, self.rho)] for beta in self.betas
            },
        }
        figure = [
            [regret_panel(title, shown, records[BASELINE]) for title, shown in columns.items()],
            [trust_panel(title, shown) for title, shown in columns.items()],
        ]
        problem = {"uniform_play_regret_per_episode": regret_of_uniform_play(self.mdp)}
        return Results({"separable": figure}, numbers, problem, HEADLINE)
