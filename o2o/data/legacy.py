"""D4RL's names that have no task here, which must never pass for other data."""

import re

from o2o.errors import O2OError

ADVICE = {
    r"(antmaze-(?:umaze(?:-diverse)?|(?:medium|large)-(?:play|diverse)))-v[01]": (
        r"The papers use task=\1-v2, and task=\1 has Minari's different data and robot."
    ),
    r"maze2d-(umaze|medium|large)-v\d": (
        r"task=pointmaze-\1 uses Minari's D4RL/pointmaze/\1-v2, but the data differs, and so does the "
        "simulator: scores on the two can't be compared."
    ),
}


def refuse_legacy_name(name: str) -> None:
    for pattern, advice in ADVICE.items():
        if match := re.fullmatch(pattern, name):
            raise O2OError(f"{name} is a legacy D4RL name. {match.expand(advice)}")
