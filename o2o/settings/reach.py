"""Refuses the settings that would reach no part of a run."""

import re

from o2o.common.nested import flatten, is_under
from o2o.errors import O2OError
from o2o.schema import RunSettings
from o2o.settings.agents import AgentSpec
from o2o.settings.compose import Composed
from o2o.settings.files import CONFIG_DIR, shipped_keys
from o2o.settings.phases import PHASES
from o2o.validation import no_such_setting


def check_reach(composed: Composed, settings: RunSettings, offline: AgentSpec, online: AgentSpec) -> None:
    """A default may go unread, as the penalty's do under IQL. What was asked for may not."""
    name, written = settings.algo["name"], flatten(composed.written)
    both, running = [offline, online], [offline, online] if settings.pretrains else [online]

    takes_over = settings.pretrains or settings.init_from is not None

    def reaches(key: str, agents: list[AgentSpec]) -> bool:
        if key == "algo.name" or not key.startswith("algo."):
            return True
        copies = [other for other, value in written.items() if _refers_to(key, other, value)]
        return any(agent.takes(key, takes_over and agent is online) for agent in agents) or any(
            reaches(other, agents) for other in copies
        )

    known = {f"algo.{key}" for agent in both for key in agent.keys()}  # noqa: SIM118
    in_files = {key for file in composed.files for key in composed.keys_set_by(file)}
    for key in written:
        # A user's preset may hold a value for each algorithm.
        if not (
            reaches(key, both) or is_under(key, PHASES) or key in known or key in in_files & shipped_keys()
        ):
            raise no_such_setting(key, known | set(written) - {key}, f" with algo={name}")

    own_algorithms = [
        file
        for file in composed.files
        if file.startswith("algo/") and not (CONFIG_DIR / f"{file}.yaml").exists()
    ]
    asked_for = composed.asked_for()
    for key in [*asked_for, *(key for file in own_algorithms for key in composed.keys_set_by(file))]:
        if key not in composed.outranked and not reaches(key, both):
            is_hidden = all(key.removeprefix("algo.") in flatten(agent.overlay) for agent in both)
            cause = "each phase has a value of its own" if is_hidden else "neither agent reads it"
            raise O2OError(f"{key} has no effect with algo={name}: {cause}.")

    skipped = "init_from takes the place of pretraining" if settings.init_from else "offline.steps is 0"
    for key in asked_for:
        of_pretraining = key.startswith("offline.") and (key != "offline.steps" or settings.offline.steps)
        if not settings.pretrains and (of_pretraining or not reaches(key, running)):
            raise O2OError(f"{key} has no effect here: it applies to pretraining, and {skipped}. Remove it.")


def _refers_to(key: str, other: str, value: object) -> bool:
    """Whether the setting `other`, with this value, copies `key`."""
    for dots, path in re.findall(r"\$\{(\.*)([\w.]+)\}", str(value)):
        parents = other.split(".")[: -len(dots)] if dots else []
        if is_under(key, [".".join([*parents, path])]):
            return True
    return False
