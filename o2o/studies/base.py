"""What the studies share: their common settings, random streams, and the recording of rounds."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Annotated, ClassVar, TypeVar, get_origin

import numpy as np
from pydantic import AfterValidator, Field
from tqdm import tqdm

from o2o.common.memory import check_fits
from o2o.studies.results import Results
from o2o.validation import Count, NonNegative, Several, Whole, check

STREAMS = ("problem", "data", "reference", "ties", "play")
RECORDED_PER_EPISODE = 16  # about the fewest numbers that any study keeps, over all its learners

Measured = dict[str, np.ndarray]  # [T] for one round, and [T, K] once recorded


def _distinct(values: list[float]) -> list[float]:
    if len({f"{value:g}" for value in values}) < len(values):
        raise ValueError("it holds a value twice")
    return values


Value = TypeVar("Value")
Sweep = Annotated[list[Value], Field(min_length=1), AfterValidator(_distinct)]


@dataclass(frozen=True, kw_only=True)
class Study(ABC):
    name: ClassVar[str]

    seed: Whole
    trials: Several  # an interval needs two
    episodes: Several
    horizon: Count
    radius: NonNegative

    def __post_init__(self) -> None:
        for field in (field for field in fields(self) if get_origin(field.type) is Annotated):
            key = "seed" if field.name == "seed" else f"study.{field.name}"
            object.__setattr__(self, field.name, check(key, getattr(self, field.name), field.type))
        check_memory("trials × episodes", RECORDED_PER_EPISODE * self.trials * self.episodes)

    @abstractmethod
    def run(self) -> Results: ...

    def check_offline_episodes(self, count: int) -> None:
        check_memory("trials × horizon × offline_episodes", 3 * self.trials * self.horizon * count)

    def rng(self, stream: str) -> np.random.Generator:
        """Starts anew on each call, so learners meet the same luck and can be compared trial by trial."""
        return np.random.default_rng([self.seed, STREAMS.index(stream)])

    def record(self, learners: Mapping[str, Iterator[Measured]]) -> dict[str, Measured]:
        """Runs each learner's rounds in turn, under one progress bar."""
        records = {}
        total = len(learners) * self.episodes
        with tqdm(desc=self.name, total=total, unit="episode", smoothing=0, leave=False, disable=None) as bar:
            for number, (label, rounds) in enumerate(learners.items(), 1):
                bar.set_postfix_str(label)
                if bar.disable:
                    print(f"{self.name} {number}/{len(learners)}: {label}", flush=True)
                columns = defaultdict(list)
                for measured in rounds:
                    for name, values in measured.items():
                        columns[name].append(values)
                    bar.update()
                records[label] = {name: np.array(column).T for name, column in columns.items()}
        return records


def check_memory(settings: str, numbers: int) -> None:
    """Refuses now what the system would kill minutes later. `numbers` is a lower bound on the floats held."""
    check_fits(f"For its {settings}, the study", 8 * numbers, "Make it smaller.")


def last_tenth(per_episode: np.ndarray) -> np.ndarray:
    """Each trial's mean over the last tenth of the episodes."""
    return per_episode[:, -max(per_episode.shape[1] // 10, 1) :].mean(axis=1)


def running_mean(per_episode: np.ndarray) -> np.ndarray:
    return per_episode.cumsum(axis=1) / np.arange(1, per_episode.shape[1] + 1)
