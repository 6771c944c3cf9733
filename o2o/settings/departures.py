"""Where a run's settings leave the defaults of its task, algorithm and preset."""

import functools
import json
from typing import Any

from omegaconf import OmegaConf

from o2o.common.nested import Nested, beyond, flatten, merged
from o2o.settings.compose import Composed, compose
from o2o.settings.files import CONFIG_DIR, is_shipped, read_file
from o2o.settings.phases import shared_key
from o2o.settings.request import Request

NAMED = ("task", "algo", "preset")
LABELS = (".name", "preset.published")


def without_copies(settings: Nested) -> Nested:
    """A phase's value that repeats the shared one says nothing."""
    algo = settings["algo"]
    return settings | {"algo": algo | {phase: beyond(algo, algo[phase]) for phase in ("offline", "online")}}


def defaults_for(settings: Nested, composed: Composed | None = None) -> Composed:
    """Of the files that the settings name. For a stored run of the user's own files, the nearest shipped."""
    task = settings["task"]
    maze = "antmaze-umaze" if str(task["env_id"]).startswith("Ant") else "pointmaze-umaze"
    nearest = {"task": maze if task.get("collect") else "custom", "algo": "calql", "preset": "paper"}
    chosen = nearest | (composed.choices if composed else {})
    chosen |= {group: name for group in NAMED if is_shipped(group, name := settings[group]["name"])}
    request = Request(config_name="train", overrides=tuple(f"{group}={chosen[group]}" for group in NAMED))
    if composed and not all(is_shipped(group, chosen[group]) for group in NAMED):
        request = Request(config_name="train", overrides=request.overrides, folders=composed.request.folders)
    return compose(request)


def departures(settings: Nested, defaults: Composed) -> dict[str, tuple[Any, Any]]:
    """For each key that was changed, its value and its default. One that follows another is left out."""
    values, written = flatten(without_copies(settings)), flatten(defaults.written)
    plain = {key: value for key, value in written.items() if "${" not in str(value)}
    references = " ".join(str(value) for key, value in written.items() if key not in plain)
    followed = {
        key: values[key]
        for key in plain
        if any(name in references for name in key.split("."))
        if key in values and values[key] != plain[key]
        if "${" not in str(values[key])  # a stored run's text is never resolved
    }
    usual = _resolved(json.dumps([defaults.written, followed], default=str)) | plain
    if (mode := values["replay.mode"]) != usual["replay.mode"] and is_shipped("replay", mode):
        ratio = read_file(CONFIG_DIR / "replay" / f"{mode}.yaml").values.get("offline_ratio")
        usual["replay.offline_ratio"] = ratio  # which comes and goes with the mode
    for phase in ("offline", "online"):  # where a phase has no value of its own, it has the shared one
        own = flatten(merged(settings["algo"], settings["algo"][phase]))
        for key in own.keys() - {"_target_"}:
            if (full := f"algo.{phase}.{key}") in usual or full in values:
                values[full] = own[key]
                shared = shared_key(full)
                if full not in usual or (shared in values and values[shared] != usual.get(shared)):
                    usual[full] = values.get(f"algo.{key}")  # as it has when that one is typed
    changed = [key for key in values | usual if values.get(key) != usual.get(key)]
    return {key: (values.get(key), usual.get(key)) for key in changed if not key.endswith(LABELS)}


@functools.lru_cache(256)
def _resolved(written_and_changes: str) -> dict[str, Any]:
    """OmegaConf is slow, and a report asks the same for every seed. JSON makes the question a key."""
    written, changes = json.loads(written_and_changes)
    config = OmegaConf.create(written)
    for key, value in changes.items():
        OmegaConf.update(config, key, value)
    resolved: Any = OmegaConf.to_container(config, resolve=True)
    return flatten(resolved)
