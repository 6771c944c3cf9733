"""Refuses the settings that would reach no part of a run."""

from o2o.common.nested import flatten, is_under
from o2o.errors import O2OError
from o2o.schema import RunSettings
from o2o.settings.agents import AgentSpec
from o2o.settings.compose import Composed
from o2o.settings.files import shipped_keys
from o2o.settings.phases import PHASES
from o2o.settings.tables import followed
from o2o.validation import no_such_setting


def check_reach(composed: Composed, settings: RunSettings, offline: AgentSpec, online: AgentSpec) -> None:
    """A default may go unread, as the penalty's do under IQL. What was asked for may not."""
    name, written = settings.algo["name"], flatten(composed.written)
    both, running = [offline, online], [offline, online] if settings.pretrains else [online]

    takes_over = settings.pretrains or settings.init_from is not None

    def reaches(key: str, agents: list[AgentSpec]) -> bool:
        if key == "algo.name" or not key.startswith("algo."):
            return True
        copies = [other for other, value in written.items() if is_under(key, followed(other, value))]
        return any(agent.takes(key, takes_over and agent is online) for agent in agents) or any(
            reaches(other, agents) for other in copies
        )

    known = {f"algo.{key}" for agent in both for key in agent.keys()}  # noqa: SIM118
    known_elsewhere = shipped_keys() & set(composed.keys_set_by(*composed.files))
    for key in written:
        # A user's preset may hold a value for each algorithm.
        if not (reaches(key, both) or is_under(key, PHASES) or key in known or key in known_elsewhere):
            raise no_such_setting(key, known | set(written) - {key}, f" with algo={name}")

    own_algorithms = [
        k for k, file in composed.files.items() if k.startswith("algo/") and not file.is_shipped
    ]
    asked_for = composed.asked_for()
    for key in asked_for + composed.keys_set_by(*own_algorithms):
        if key not in composed.outranked and not reaches(key, both):
            is_hidden = all(key.removeprefix("algo.") in flatten(agent.overlay) for agent in both)
            cause = "each phase has a value of its own" if is_hidden else "neither agent reads it"
            raise O2OError(f"{key} has no effect with algo={name}: {cause}.")

    skipped = "init_from takes the place of pretraining" if settings.init_from else "offline.steps is 0"
    for key in asked_for:
        of_pretraining = key.startswith("offline.") and (key != "offline.steps" or settings.offline.steps)
        if not settings.pretrains and (of_pretraining or not reaches(key, running)):
            raise O2OError(f"{key} has no effect here: it applies to pretraining, and {skipped}. Remove it.")
