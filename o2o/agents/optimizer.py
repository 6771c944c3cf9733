"""Fused Adam whose state exists from the start, so that loading and graph capture never move a tensor."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn


class Adam(nn.Module):
    def __init__(self, parameters: Iterable[Tensor], learning_rate: float, decay: float = 0.0) -> None:
        """`decay` is AdamW's, on the matrices alone."""
        super().__init__()
        self.learning_rate, self.decay = learning_rate, decay
        self.trained = [parameter for parameter in parameters if parameter.requires_grad]
        self._means = self._state("mean", [torch.zeros_like(p) for p in self.trained])
        self._squares = self._state("square", [torch.zeros_like(p) for p in self.trained])
        self._steps = self._state("step", [p.new_zeros(()) for p in self.trained])
        self._ones: list[Tensor] = [torch.ones_like(step) for step in self._steps]

    def _state(self, name: str, tensors: Sequence[Tensor]) -> list[Tensor]:
        for index, tensor in enumerate(tensors):
            self.register_buffer(f"{name}{index}", tensor)
        return list(tensors)

    @property
    def steps_taken(self) -> Tensor:
        return self._steps[0]

    def minimize(self, loss: Tensor, rate_factor: Tensor | float = 1.0) -> None:
        """One step. Only this optimiser's parameters are differentiated."""
        # The fused kernel walks memory in order, so a gradient must be laid out as its parameter is.
        gradients = [gradient.contiguous() for gradient in torch.autograd.grad(loss, self.trained)]
        self._step(gradients, self.learning_rate * rate_factor)

    @torch.no_grad()
    def _step(self, gradients: list[Tensor], rate: Any) -> None:
        if self.decay:
            torch._foreach_mul_([p for p in self.trained if p.ndim > 1], 1 - rate * self.decay)
        # The kernel itself: `torch.optim`'s checks around it take longer than it does on a small network.
        torch._foreach_add_(self._steps, self._ones)
        torch._fused_adam_(
            self.trained,
            gradients,
            self._means,
            self._squares,
            [],
            self._steps,
            lr=rate,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


def spelt_out_adam(*tensors: list[Tensor], lr: Any, beta1: float, beta2: float, eps: float, **_: Any) -> None:
    """What the fused kernel does, in operations that a compiler can join with their neighbours."""
    parameters, gradients, means, squares, _largest, (step, *_same) = tensors
    # Inductor computes an exponential once, but would repeat a power for each weight.
    first, second = ((1 - (step.double() * math.log(beta)).exp()).float() for beta in (beta1, beta2))
    torch._foreach_lerp_(means, gradients, 1 - beta1)
    torch._foreach_lerp_(squares, torch._foreach_mul(gradients, gradients), 1 - beta2)
    roots = torch._foreach_add(torch._foreach_mul(torch._foreach_sqrt(squares), second.rsqrt()), eps)
    steps = torch._foreach_mul(torch._foreach_div(means, roots), first.reciprocal() * lr)
    torch._foreach_sub_(parameters, steps)
