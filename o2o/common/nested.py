"""Nested dicts of settings, addressed by dotted keys."""

import json
from collections.abc import Collection, Mapping
from typing import Any

Nested = dict[str, Any]


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def is_under(key: str, prefixes: Collection[str]) -> bool:
    return any(key == prefix or key.startswith(f"{prefix}.") for prefix in prefixes)


def merged(base: Mapping[str, Any], overlay: Mapping[str, Any]) -> Nested:
    result = dict(base)
    for key, value in overlay.items():
        both_groups = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        result[key] = merged(base[key], value) if both_groups else value
    return result


def beyond(base: Mapping[str, Any], nested: Mapping[str, Any]) -> Nested:
    """The least overlay that gives `base` all the values of `nested`."""
    overlay = {}
    for key, value in nested.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            if inner := beyond(base[key], value):
                overlay[key] = inner
        elif key not in base or base[key] != value:
            overlay[key] = value
    return overlay


def first_difference(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> str | None:
    """Names a setting that differs: a choice such as the algorithm if there is one, else a general one."""
    before, now = flatten(stored), flatten(wanted)
    differing = [key for key in now | before if before.get(key) != now.get(key)]
    if not differing:
        return None
    key = min(differing, key=lambda key: (not key.endswith(".name"), key.count(".")))
    return f"{key}={json.dumps(before.get(key))}, not {json.dumps(now.get(key))}"
