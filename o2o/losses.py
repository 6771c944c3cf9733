"""The equations, as pure functions.

Shapes name E ensemble members, N candidate actions and B transitions. Leading axes broadcast.
"""

import math

import torch
from torch import Tensor


def mean_and_std(q: Tensor) -> tuple[Tensor, Tensor]:
    """Mean and sample standard deviation over the members of `q` [E, ...]."""
    std, mean = torch.std_mean(q, 0)
    # The floor keeps the gradient finite where members agree, and leaves β = 0 nothing to trust.
    return mean, std.clamp_min(1e-6)


def optimistic_value(q: Tensor, value_range: Tensor) -> Tensor:
    """μ + σ of `q` [E, ...], clipped to the range that returns can take."""
    mean, std = mean_and_std(q)
    return (mean + std).clamp(value_range[0], value_range[1])


def widen_range(value_range: Tensor, reward: Tensor, discount: Tensor, gamma: float) -> None:
    """Makes room for each reward repeated for ever, or the clip would hide those that the dataset lacks."""
    low, high = (reward / (1 - gamma + (gamma - discount))).aminmax()  # 1 − γ from γ before it is rounded
    value_range[0].clamp_max_(low)
    value_range[1].clamp_min_(high)


def is_trusted(q: Tensor, reference: Tensor, beta: float) -> Tensor:
    """Whether [μ − σ, μ + σ] of `q` [E, ...] lies inside [reference − β/2, reference + β/2]."""
    mean, std = mean_and_std(q)
    return (mean - reference).abs() + std <= beta / 2


def candidate_logits(q: Tensor, floor: Tensor, log_density: Tensor, temperature: float) -> Tensor:
    """(max(q, floor) − ℓ) / T for candidates [..., N, B]."""
    return (torch.maximum(q, floor) - log_density) / temperature


def soft_maximum(logits: Tensor, temperature: float) -> Tensor:
    """T·logsumexp over the candidates of `logits` [..., N, B]. Nothing divides by N."""
    return temperature * logits.logsumexp(-2)


def draw_candidate(logits: Tensor, unfloored: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """An index and a weight [..., B] such that weight·∇q[index] is unbiased for the soft maximum's gradient.

    That gradient is the softmax-weighted sum of the unfloored candidates' gradients. `uniform` holds
    draws from [0, 1): inverting the distribution function needs no host read, unlike `multinomial`.
    """
    cumulative = (logits.softmax(-2) * unfloored).cumsum(-2)
    weight = cumulative[..., -1, :]
    index = (cumulative <= (uniform * weight).unsqueeze(-2)).sum(-2)
    return index.clamp_max(logits.shape[-2] - 1), weight


def conservative_gap(soft_max: Tensor, data_q: Tensor, lowest: float) -> Tensor:
    """Δ: how far the candidates' soft maximum lies above the data's value, averaged over the batch."""
    return (soft_max - data_q).clamp_min(lowest).mean(-1)


def expectile_loss(error: Tensor, expectile: float) -> Tensor:
    """|τ − 1(u < 0)|·u², averaged over the errors u [..., B]."""
    return ((expectile - (error < 0).float()).abs() * error.square()).mean(-1)


def advantage_weight(advantage: Tensor, inverse_temperature: float, largest: float) -> Tensor:
    """min(exp(λ·A), largest)."""
    return (inverse_temperature * advantage).exp().clamp_max(largest)


def cosine_decay(step: Tensor, steps: int) -> Tensor:
    """Half a cosine, from 1 at step 0 down to 0 at `steps`, where it stays."""
    return 0.5 + 0.5 * (step.clamp_max(steps) * (math.pi / steps)).cos()
