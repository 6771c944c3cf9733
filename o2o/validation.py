"""The types of settings, and the functions that hold values to them."""

import dataclasses
import functools
import inspect
import math
import typing
from collections.abc import Callable, Collection, Mapping
from numbers import Integral
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from o2o.errors import O2OError, did_you_mean

Parsed = TypeVar("Parsed")
Function = TypeVar("Function", bound=Callable)


def _whole(value: Any) -> Any:
    """People write `steps=1e6`, which is read as a float, and pass NumPy's integers."""
    is_whole = value.is_integer() if isinstance(value, float) else isinstance(value, Integral)
    return int(value) if is_whole and not isinstance(value, bool) else value


def _infinite(value: Any) -> Any:
    """The command line reads `inf` as a number, and YAML as a word."""
    if isinstance(value, float) and math.isnan(value):
        return "nan"
    return float(value) if value in ("inf", "-inf") else value


def _text(value: Any) -> Any:
    return str(value) if type(value) is int else value


Flag = Annotated[bool, Field(strict=True)]
Text = Annotated[str, BeforeValidator(_text)]
Whole = Annotated[int, Field(strict=True, ge=0), BeforeValidator(_whole)]
Count = Annotated[int, Field(strict=True, ge=1), BeforeValidator(_whole)]
Several = Annotated[Whole, Field(ge=2)]
Steps = Annotated[Count, Field(le=100)]  # of a window of rows
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
NumberOrInfinite = Annotated[float, Field(strict=True), BeforeValidator(_infinite)]
NonNegative = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Share = Annotated[NonNegative, Field(le=1)]
Widths = Annotated[list[Count], Field(min_length=1)]

RULES = {
    "greater_than_equal": "at least {ge:,.15g}",
    "greater_than": "above {gt:,.15g}",
    "less_than_equal": "at most {le:,.15g}",
    "less_than": "below {lt:,.15g}",
    "finite_number": "finite",
    "too_short": "a list that isn't empty",
}
KINDS = {
    "bool_type": "true or false",
    "int_type": "a whole number",
    "float_type": "a number",
    "string_type": "text",
    "list_type": "a list, written in brackets",
    "literal_error": "{expected}",
}


@typing.dataclass_transform(kw_only_default=True, frozen_default=True)
class Section:
    """Each subclass is a frozen dataclass of settings. A key that it lacks is refused."""

    __pydantic_config__: ClassVar = ConfigDict(extra="forbid", arbitrary_types_allowed=True)

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, kw_only=True)


def keys_of(annotation: Any, prefix: str = "") -> dict[str, Any]:
    """The dotted keys of a section with their types, those of the sections inside it included."""
    types: dict[str, Any] = {}
    for section in filter(dataclasses.is_dataclass, typing.get_args(annotation) or [annotation]):
        for field in dataclasses.fields(section):
            types |= {prefix + field.name: field.type} | keys_of(field.type, f"{prefix}{field.name}.")
    return types


def no_such_setting(key: str, known: Collection[str], scope: str = "") -> O2OError:
    ending = f".{key.rpartition('.')[2]}"
    same_ending = sorted((name for name in known if f".{name}".endswith(ending) and name != key), key=len)
    hint = f" Did you mean {same_ending[0]}?" if same_ending else did_you_mean(key, known, 0.75)
    return O2OError(f"There is no setting {key}{scope}.{hint}")


_adapter = functools.lru_cache(256)(TypeAdapter)


def parse(section: type[Parsed], values: Mapping[str, Any], prefix: str = "") -> Parsed:
    """Builds a `Section`, or names the first value that doesn't fit it."""
    try:
        return _adapter(typing.cast(Any, section)).validate_python(values)
    except ValidationError as error:
        raise _explained(error.errors(), list(keys_of(section, prefix)), prefix) from error


def check(name: str, value: Any, kind: Any) -> Any:
    """One value as its type has it, such as 1e3 as a `Count`."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        errors = [{**each, "loc": (name, *each["loc"])} for each in error.errors()]
        raise _explained(errors, [name], "") from error


def checked(function: Function) -> Function:
    """Holds to their types the keyword arguments that are `Annotated`, as those above are."""
    kinds = {k: v for k, v in inspect.get_annotations(function).items() if typing.get_origin(v) is Annotated}

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        return function(*arguments, **named | {k: check(k, named[k], kinds[k]) for k in kinds if k in named})

    return typing.cast(Function, call)


def _explained(errors: list[Any], known: list[str], prefix: str) -> O2OError:
    def key_of(error: Any) -> str:
        """A location may go on past the key, to a place in a list or a member of a union."""
        keys = [prefix + ".".join(map(str, error["loc"][:n])) for n in range(len(error["loc"]), 0, -1)]
        is_unknown = error["type"] in ("unexpected_keyword_argument", "invalid_key")
        return keys[0] if is_unknown else next(key for key in keys if key in known)

    first = min(errors, key=lambda error: error["type"] == "missing")  # a misspelt key also leaves one out
    key, value = key_of(first), first["input"]
    if key not in known:
        while isinstance(value, Mapping) and value:
            child, value = next(iter(value.items()))
            key += f".{child}"
        return no_such_setting(key, known)
    if first["type"] == "missing":
        return O2OError(f"{key} needs a value.")
    if first["type"] in ("dataclass_type", "dict_type"):
        example = next((f", such as {name}" for name in known if name.startswith(f"{key}.")), "")
        return O2OError(f"{key} is a group of settings; set one of them{example}.")

    def words(table: dict[str, str]) -> str:
        own = [error for error in errors if key_of(error) == key and error["type"] in table]
        return " or ".join(dict.fromkeys(table[e["type"]].format_map(e.get("ctx", {})) for e in own))

    if not (expected := words(RULES) or words(KINDS)):
        return O2OError(f"{key} can't be {value!r}: {first['msg'].removeprefix('Value error, ')}.")
    subject = f"Each entry of {key}" if isinstance(first["loc"][-1], int) else key
    hint = did_you_mean(str(value), expected.split("'")[1::2])
    expected = expected.replace("'", "")
    return O2OError(f"{subject} must be {expected}, got {value!r}.{hint}")
