"""What was asked for: the words of a command line, or the same words from Python."""

import argparse
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from o2o.common.nested import flatten
from o2o.errors import O2OError
from o2o.settings.files import CHOICES, CONFIG_DIR

PATH_KEYS = ("run_dir", "init_from", "task.dataset", "video")


Override = str | Mapping[str, Any]  # as typed, or settings by their dotted or nested keys


def as_words(overrides: Sequence[Override]) -> list[str]:
    words = []
    for given in overrides:
        if isinstance(given, Mapping):
            words += [f"{key}={_as_typed(key, value)}" for key, value in flatten(given).items()]
        elif isinstance(given, str):
            words.append(given)
        else:
            raise O2OError(
                f'Pass each override as a string of its own, as in train("seed=1"), or a dict; got {given!r}.'
            )
    return words


def _as_typed(key: str, value: Any) -> str:
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's and PyTorch's numbers
    if isinstance(value, list | tuple):
        return f"[{','.join(_as_typed(key, each) for each in value)}]"
    if isinstance(value, str | Path):
        is_name = re.fullmatch(r"[A-Za-z][\w-]*", text := str(value)) and key in CHOICES
        return text if is_name else QuotedString(text, Quote.single).with_quotes()
    if not isinstance(value, bool | int | float | None):
        raise O2OError(f"{key} must be a number, text, a flag or a list of them; got {type(value).__name__}.")
    return "null" if value is None else str(value)


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


@dataclass(frozen=True, kw_only=True)
class Request:
    config_name: str
    overrides: tuple[str, ...] = ()
    folders: tuple[Path, ...] = (CONFIG_DIR,)
    flags: tuple[str, ...] = ()  # Hydra's other options, with their values

    @classmethod
    def parse(cls, config_name: str, arguments: Sequence[str]) -> Self:
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
        parser.add_argument("--config-name", "-cn", default=config_name)
        parser.add_argument("--config-path", "-cp", action="append", default=[])
        parser.add_argument("--config-dir", "-cd", action="append", default=[])
        # argparse would take `-c`, which is Hydra's, for the start of one of these.
        try:
            parsed, rest = parser.parse_known_args(["--cfg" if word == "-c" else word for word in arguments])
        except argparse.ArgumentError as error:
            raise O2OError(f"{error}.") from error
        words = [word for word in rest if re.match(r"[^-].*=|~", word)]
        flags = tuple(word for word in rest if word not in words)
        sweeping = not {"-m", "--multirun"}.isdisjoint(flags)
        searched = [word for word in words if key_of(word) == "hydra.searchpath"]
        named = [*parsed.config_path, CONFIG_DIR, *parsed.config_dir, *_search_path(searched)]
        folders = tuple(dict.fromkeys(Path(folder).expanduser().resolve() for folder in named))
        if missing := [folder for folder in folders if not folder.is_dir()]:
            raise O2OError(f"The config folder {missing[0]} does not exist.")
        return cls(
            config_name=parsed.config_name.removesuffix(".yaml"),
            overrides=tuple(_quoted(word, sweeping) for word in words if word not in searched),
            folders=folders,
            flags=flags,
        )

    @classmethod
    def from_python(cls, config_name: str, arguments: Sequence[Override]) -> Self:
        request = cls.parse(config_name, as_words(arguments))
        for word in (
            *request.flags,
            *(word for word in request.overrides if re.match(r"[+~]*hydra\b", word)),
        ):
            raise O2OError(f"Expected an override such as seed=1, or --config-dir; got {word}.")
        return request

    def with_overrides(self, overrides: Sequence[str]) -> Self:
        return replace(self, overrides=tuple(overrides), flags=())

    def is_choice(self, override: str) -> bool:
        """Whether it picks a file of a group, as `algo=iql` does, rather than set a value."""
        group = key_of(override).partition("@")[0]
        is_group = any((folder / group).is_dir() for folder in self.folders)
        return (is_group and not override.partition("=")[2].startswith("{")) or group.startswith("hydra/")


def _search_path(overrides: Sequence[str]) -> list[str]:
    values: list[Any] = [OverridesParser.create().parse_override(word).value() for word in overrides]
    paths = [path for value in values for path in (value if isinstance(value, list) else [value])]
    return [str(path).removeprefix("file://") for path in paths]


def _quoted(override: str, sweeping: bool) -> str:
    """A path stays text, though it holds `=`, brackets or letters that Hydra's grammar would reject."""
    key, _, value = override.partition("=")
    for_hydra = value in ("", "null") or value[0] in "'\"" or "${" in value or (sweeping and "," in value)
    if key in PATH_KEYS and not for_hydra:
        return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    return override
