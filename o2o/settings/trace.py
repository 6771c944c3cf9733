"""Says which file set each value of a run."""

from dataclasses import asdict
from typing import Any, NamedTuple

from o2o.common.nested import flatten, is_under
from o2o.schema import RunSettings
from o2o.settings.compose import Composed, Layer
from o2o.settings.files import CONFIG_DIR
from o2o.settings.phases import shared_key
from o2o.settings.tables import followed
from o2o.validation import parse


class Traced(NamedTuple):
    value: Any
    source: str  # the file or the command line, and then what else bears on the value


def trace(composed: Composed, as_run: RunSettings) -> dict[str, Traced]:
    """By dotted key. `as_run` are the settings once each default has given way to what was asked for."""
    resolved, written = composed.resolved(), flatten(composed.written)
    given, final = flatten(asdict(parse(RunSettings, resolved))), flatten(asdict(as_run))
    traced = {}
    for key in flatten(resolved):
        layer, own_key = _last_to_set(key, composed)
        notes = [f"when {layer.condition}"] * bool(layer.condition)
        if others := dict.fromkeys(followed(own_key, written.get(own_key))):
            notes.append(f"follows {', '.join(others)}")
        notes += [f"{other} takes its place in that phase" for other in written if shared_key(other) == key]
        notes += [f"its {given[key]} gave way to other settings"] * (given[key] != final[key])
        traced[key] = Traced(final[key], "; ".join([_place(layer, composed), *notes]))
    return traced


def _last_to_set(key: str, composed: Composed) -> tuple[Layer, str]:
    """With the key that it names, which may be an entry of this list, or a group that is a ${reference}."""
    named = ((layer, own.partition("[")[0]) for layer in reversed(composed.layers) for own in layer.values)
    setters = ((layer, own) for layer, own in named if is_under(own, [key]) or is_under(key, [own]))
    return next(setters, (Layer("a Hydra plugin or search path", {}), key))


def _place(layer: Layer, composed: Composed) -> str:
    if (file := composed.files.get(layer.name)) is None:
        return layer.name
    return str(file.path.relative_to(CONFIG_DIR.parent) if file.is_shipped else file.path)
