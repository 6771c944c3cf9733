"""D4RL's old names, which must never pass for Minari's different data."""

import re

from o2o.errors import O2OError

COUNTERPARTS = {
    r"antmaze-(umaze(?:-diverse)?|(?:medium|large)-(?:play|diverse))-v\d": (
        r"antmaze-\1",
        r"D4RL/antmaze/\1-v1",
    ),
    r"maze2d-(umaze|medium|large)-v\d": (r"pointmaze-\1", r"D4RL/pointmaze/\1-v2"),
}


def refuse_legacy_name(name: str) -> None:
    for pattern, (task, dataset_id) in COUNTERPARTS.items():
        if match := re.fullmatch(pattern, name):
            raise O2OError(
                f"{name} is a legacy D4RL name. task={match.expand(task)} uses Minari's "
                f"{match.expand(dataset_id)}, but the data differs, and so does the simulator: "
                "scores on the two can't be compared."
            )
