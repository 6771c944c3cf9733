"""The record of which code of the user's own made a run."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import xxhash

from o2o.common.nested import first_difference

AGENTS, ENVIRONMENT = ("offline", "online"), "environment"
MOST_NAMED = 3


def digest(plain: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(plain, sort_keys=True).encode())


@dataclass(frozen=True, kw_only=True)
class Version:
    """Of one part of a run: the agent of a phase, or the environment."""

    name: str  # the agent's class, or the environment's id
    sources: dict[str, str]  # a digest for each module, and for what a script or notebook defines
    spec: dict[str, str] = field(default_factory=dict)  # an environment's entry point, wrappers and arguments
    same_as: list[str] = field(default_factory=list)  # the versions that ignore_edits made no different

    @property
    def digest(self) -> str:
        """A class of o2o's has none of its own, so that an upgrade may move it."""
        return digest([self.name if self.sources else None, self.sources, self.spec])

    def joined(self, other: Self) -> Self:
        return replace(self, same_as=sorted({*self.same_as, other.digest, *other.same_as} - {self.digest}))

    def change_to(self, now: Self) -> str:
        if difference := first_difference(self.spec, now.spec):
            return f"ran {self.name} with {difference}".replace('"', "")
        names = sorted(
            name for name in self.sources | now.sources if self.sources.get(name) != now.sources.get(name)
        )
        more = f" and {len(names) - MOST_NAMED} more" * (len(names) > MOST_NAMED)
        return f"ran another version of {', '.join(names[:MOST_NAMED]) or self.name}{more}"


Code = dict[str, Version]  # by part. One that a run lacks, or didn't record, is absent.


def equivalents(versions: Iterable[Version]) -> dict[str, str]:
    """For each digest, the least of those that were said to be no different from it."""
    families: dict[str, set[str]] = {}
    for version in versions:
        family = set().union(*(families.get(each, {each}) for each in (version.digest, *version.same_as)))
        families |= dict.fromkeys(family, family)
    return {each: min(family) for each, family in families.items()}
