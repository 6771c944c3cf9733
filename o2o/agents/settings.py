"""What an agent is built from. The default values are in the YAML files."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from o2o.errors import O2OError, check_choice, check_count, check_flag, check_number


@dataclass(frozen=True, kw_only=True)
class Problem:
    """All that an agent knows of its task."""

    observation_mean: Tensor
    observation_std: Tensor
    action_size: int
    value_range: tuple[float, float]  # what returns could be
    return_span: float = 1.0  # the width of the dataset's own returns-to-go, zero included

    @property
    def observation_size(self) -> int:
        return len(self.observation_mean)


def _check_widths(name: str, widths: object) -> None:
    if isinstance(widths, str) or not isinstance(widths, Sequence) or not widths:
        raise O2OError(f"{name} must be a list of layer widths such as [256,256], got {widths!r}.")
    for width in widths:
        check_count(f"each width in {name}", width)


@dataclass(frozen=True, kw_only=True)
class CriticSettings:
    members: int
    hidden: Sequence[int]
    layer_norm: bool
    precision: str
    output_scale: float | None
    learning_rate: float
    polyak: float

    def __post_init__(self) -> None:
        check_count("critic.members", self.members, at_least=2)
        _check_widths("critic.hidden", self.hidden)
        check_flag("critic.layer_norm", self.layer_norm)
        check_choice("critic.precision", self.precision, ("float32", "bfloat16"))
        if self.output_scale is not None:
            check_number("critic.output_scale", self.output_scale, above=0)
        check_number("critic.learning_rate", self.learning_rate, above=0)
        check_number("critic.polyak", self.polyak, above=0, at_most=1)


@dataclass(frozen=True, kw_only=True)
class ActorSettings:
    hidden: Sequence[int]
    learning_rate: float
    cloning_weight: float

    def __post_init__(self) -> None:
        _check_widths("actor.hidden", self.hidden)
        check_number("actor.learning_rate", self.learning_rate, above=0)
        check_number("actor.cloning_weight", self.cloning_weight, at_least=0)


@dataclass(frozen=True, kw_only=True)
class EntropySettings:
    initial_weight: float
    target_per_dimension: float
    learning_rate: float

    def __post_init__(self) -> None:
        check_number("entropy.initial_weight", self.initial_weight, above=0)
        check_number("entropy.target_per_dimension", self.target_per_dimension)
        check_number("entropy.learning_rate", self.learning_rate, at_least=0)


@dataclass(frozen=True, kw_only=True)
class BackupSettings:
    members: int | None
    entropy: bool

    def __post_init__(self) -> None:
        if self.members is not None:
            check_count("backup.members", self.members)
        check_flag("backup.entropy", self.entropy)


@dataclass(frozen=True, kw_only=True)
class PenaltySettings:
    weight: float
    temperature: float
    lowest_gap: float
    target_gap: float | None
    dual_learning_rate: float
    backward: str
    stride: int

    def __post_init__(self) -> None:
        check_number("penalty.weight", self.weight, at_least=0)
        check_number("penalty.temperature", self.temperature, above=0)
        check_number("penalty.lowest_gap", self.lowest_gap, at_most=0, allow_infinite=True)
        if self.target_gap is not None:
            check_number("penalty.target_gap", self.target_gap)
        check_number("penalty.dual_learning_rate", self.dual_learning_rate, at_least=0)
        check_choice("penalty.backward", self.backward, ("sampled", "full"))
