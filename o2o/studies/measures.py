"""Checks a learner's bounds against Q*, and turns recorded rounds into final numbers."""

from collections.abc import Iterator

import numpy as np

from o2o.exact.lsvi import LSVIUCB, O2OLSVI, Plan
from o2o.exact.mdp import MDP, ROUNDING
from o2o.exact.online import play
from o2o.exact.references import separation, wrong_entries
from o2o.studies.base import Measured, last_tenth
from o2o.studies.results import Numbers

ENTRIES = (1, 2, 3)


def audit_bounds(plan: Plan, q_star: np.ndarray) -> Measured:
    outside = ((plan.lower > q_star + ROUNDING) | (plan.upper < q_star - ROUNDING)).mean(axis=ENTRIES)
    return {
        "bounds_failed": outside > 0,
        "entries_outside": outside,
        "optimism_failed": (plan.q < q_star - ROUNDING).any(axis=ENTRIES),
    }


def audited_rounds(mdp: MDP, learner: LSVIUCB, episodes: int, rng: np.random.Generator) -> Iterator[Measured]:
    wrong = wrong_entries(mdp, learner.reference, learner.beta) if isinstance(learner, O2OLSVI) else None
    for round_ in play(mdp, learner, episodes=episodes, rng=rng):
        plan = learner.plan
        measured = {"regret": round_.regret} | audit_bounds(plan, mdp.q_star)
        if wrong is not None:
            measured["trusted"] = plan.trusted.mean(axis=ENTRIES)
            measured["wrong_trusted_failed"] = (plan.trusted & wrong).any(axis=ENTRIES)
        yield measured


def regret_numbers(record: Measured, baseline: Measured) -> Numbers:
    regret = record["regret"].sum(axis=1)
    numbers: Numbers = {"regret": regret, "late_regret": last_tenth(record["regret"])}
    if record is not baseline:
        numbers["regret_minus_baseline"] = regret - baseline["regret"].sum(axis=1)
    return numbers


def failure_numbers(record: Measured) -> Numbers:
    """Failures are rare and come in runs, so they are counted: a Student's interval would mislead."""
    numbers: Numbers = {}
    for name, values in record.items():
        if name.endswith("_failed"):
            numbers[f"{name}_share"] = float(values.mean())
            numbers[f"{name}_trials"] = int(values.any(axis=1).sum())
    if "entries_outside" in record:
        numbers["entries_outside_share"] = float(record["entries_outside"].mean())
    return numbers


def lsvi_numbers(mdp: MDP, learner: LSVIUCB, record: Measured, baseline: Measured) -> Numbers:
    numbers = regret_numbers(record, baseline) | failure_numbers(record)
    if isinstance(learner, O2OLSVI):
        measured = [separation(mdp, reference, learner.beta) for reference in learner.reference]
        numbers |= {
            "trusted": record["trusted"][:, -1],
            "separable_trials": sum(each.separable for each in measured),
            "rho": np.array([each.rho for each in measured]),
            "tau": np.array([each.tau for each in measured]),
        }
    return numbers
