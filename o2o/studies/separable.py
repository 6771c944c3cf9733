"""O2O-LSVI against LSVI-UCB on a random linear MDP, as the reference's ρ and β vary."""

from collections.abc import Sequence
from dataclasses import dataclass

from o2o.studies.adaptation import (
    BASELINE,
    HEADLINE,
    RandomLinearStudy,
    regret_of_uniform_play,
    regret_panel,
    trust_panel,
)
from o2o.studies.base import check_list
from o2o.studies.results import Results


def _label(beta: float, rho: float) -> str:
    return f"O2O-LSVI, beta={beta:g}, rho={rho:g}"


def _share(rho: float) -> str:
    """A reference is spoilt a state at a time, so its ρ may fall short of the one asked for."""
    return f"ρ {'≤' if 0 < rho < 1 else '='} {rho:g}"


@dataclass(frozen=True, kw_only=True)
class Separable(RandomLinearStudy):
    name = "separable"

    betas: Sequence[float]
    rhos: Sequence[float]

    def __post_init__(self) -> None:
        super().__post_init__()
        check_list("study.betas", self.betas, at_least=0)
        check_list("study.rhos", self.rhos, at_least=0, at_most=1)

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
