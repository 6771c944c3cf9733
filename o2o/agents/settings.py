"""What an agent is built from. The default values are in the YAML files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field
from torch import Tensor

from o2o.errors import O2OError
from o2o.validation import (
    Count,
    Flag,
    NonNegative,
    Number,
    NumberOrInfinite,
    Positive,
    Section,
    Steps,
    Whole,
    Widths,
)

Octaves = Annotated[Whole, Field(le=16)]


@dataclass(frozen=True, kw_only=True)
class Problem:
    """All that an agent knows of its task."""

    observation_mean: Tensor
    observation_std: Tensor
    action_size: int
    value_range: tuple[float, float]  # what returns could be
    return_span: float = 1.0  # the width of the dataset's own returns-to-go, zero included
    lowest_return: float = 0.0  # the lower end of that span
    episodes: int = 1  # in the dataset
    gamma: float = 0.99  # under which the returns above hold, and so what gamma=auto comes to
    position: Sequence[int] = ()  # the observation's columns that say where the robot is
    goal: Sequence[int] = ()  # and where it is to go, if it is told

    @property
    def observation_size(self) -> int:
        return len(self.observation_mean)


class CriticSettings(Section):
    members: Annotated[Whole, Field(ge=2)]
    hidden: Widths
    layer_norm: Flag | Literal["after_relu"]
    precision: Literal["auto", "float32", "tf32", "bfloat16"]
    output_scale: Positive | None
    learning_rate: Positive
    polyak: Annotated[Positive, Field(le=1)]
    expectile: Annotated[Positive, Field(lt=1)] = 0.5

    def check_has(self, name: str, members: int | None) -> None:
        if members is not None and members > self.members:
            raise O2OError(f"{name} must be at most {self.members}, got {members}.")


class ActorSettings(Section):
    hidden: Widths
    layer_norm: Flag
    learning_rate: Positive
    cloning_weight: NonNegative


class ImitationSettings(Section):
    weight: NonNegative
    decay: NonNegative


class GaitSettings(Section):
    steps: Whole
    horizon: Steps
    octaves: Octaves
    hidden: Widths
    batch_size: Count
    learning_rate: Positive


class EntropySettings(Section):
    initial_weight: Positive
    target_per_dimension: Number
    learning_rate: NonNegative


class BackupSettings(Section):
    members: Count | None
    entropy: Flag
    stride: Count


class PenaltySettings(Section):
    weight: NonNegative
    temperature: Positive
    lowest_gap: Annotated[NumberOrInfinite, Field(le=0)]
    target_gap: Number | None
    dual_learning_rate: NonNegative
    members: Count | None
    importance_sampling: Flag
    backward: Literal["sampled", "full"]
    stride: Count
