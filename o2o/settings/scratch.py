"""Keeps the algorithms that start from scratch that way, in a sweep that has others that pretrain."""

from collections.abc import Callable
from dataclasses import replace

from o2o.common.nested import Nested, is_under
from o2o.settings.compose import Composed, compose
from o2o.settings.departures import NAMED
from o2o.settings.request import key_of

OF_PRETRAINING = ("offline", "algo.offline")


def _defaults(composed: Composed) -> Nested:
    choices = [f"{group}={composed.choices[group]}" for group in NAMED if composed.choices.get(group)]
    return compose(replace(composed.request.with_overrides(choices), config_name="train")).written


def _is_asked_by_name(composed: Composed) -> bool:
    """Whether a file sets the steps for this algorithm: by choosing it, or under a `when` that names it."""
    if "algo" not in map(key_of, composed.request.overrides):
        return "offline.steps" in replace(composed, layers=composed.layers[:-1]).asked_for()
    for_it = [each for each in composed.layers if "algo=" in each.condition or "recipe=" in each.condition]
    return any(is_under(key, ["offline"]) for layer in for_it for key in layer.values)


def _kept_from_scratch(composed: Composed) -> Composed:
    """Without the settings of pretraining, if they were meant for the sweep's other algorithms."""
    asked_for = tuple(key for key in composed.asked_for() if is_under(key, OF_PRETRAINING))
    if not asked_for or _is_asked_by_name(composed) or (usual := _defaults(composed))["offline"]["steps"]:
        return composed
    written = composed.written
    if (usual["offline"], usual["algo"]["offline"]) == (written["offline"], written["algo"]["offline"]):
        return composed  # as with offline.steps=0, whose jobs keep their folders
    algo = written["algo"] | {"offline": usual["algo"]["offline"]}
    return replace(
        composed, written=written | {"offline": usual["offline"], "algo": algo}, set_aside=asked_for
    )


def for_sweep_of(jobs: list[Composed]) -> Callable[[Composed], Composed]:
    """A command in which no algorithm pretrains by default has asked for its pretraining by name."""
    by_algorithm = {job.choices.get("algo"): job for job in jobs}
    is_mixed = len(by_algorithm) > 1 and any(
        _defaults(job)["offline"]["steps"] for job in by_algorithm.values()
    )
    return _kept_from_scratch if is_mixed else lambda job: job
