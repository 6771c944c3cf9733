"""The settings of a run, composed and held to the schema."""

import re
from dataclasses import replace

from o2o.errors import O2OError
from o2o.schema import RunSettings
from o2o.settings.compose import Composed
from o2o.settings.files import shipped_keys
from o2o.validation import no_such_setting, parse


def run_settings(composed: Composed) -> RunSettings:
    resolved, asked_for = composed.resolved(), composed.asked_for()
    task = resolved.get("task")
    if isinstance(task, dict) and task.get("dataset") != "generated":
        for key in (key for key in asked_for if key.startswith("task.collect.")):
            raise O2OError(f"{key} applies to generated data only. Add task.dataset=generated.")
    settings = parse(RunSettings, resolved)
    if settings.preset.published and settings.task.is_changed:
        return replace(settings, preset=replace(settings.preset, published=False))
    return settings


def data_settings(composed: Composed) -> RunSettings:
    """For the commands that only make or read data: they take those of training, and build no agent."""
    settings = run_settings(composed)
    algorithms = [name for name in composed.files if name.startswith("algo/")]
    known = shipped_keys().union(composed.keys_set_by(*algorithms))
    for key in composed.asked_for():
        shared = re.sub(r"^algo\.(offline|online)\.", "algo.", key)
        if key.startswith("algo.") and key not in known and shared not in known:
            raise no_such_setting(key, known)
    return settings
