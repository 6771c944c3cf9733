"""Fused Adam whose state exists from the start, so that loading and graph capture never move a tensor."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


class Adam(nn.Module):
    def __init__(self, parameters: Iterable[Tensor], learning_rate: float) -> None:
        super().__init__()
        self.learning_rate = learning_rate
        self.trained = [parameter for parameter in parameters if parameter.requires_grad]
        self._means = self._state("mean", [torch.zeros_like(p) for p in self.trained])
        self._squares = self._state("square", [torch.zeros_like(p) for p in self.trained])
        self._steps = self._state("step", [p.new_zeros(()) for p in self.trained])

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
        with torch.no_grad():
            adam(
                self.trained,
                gradients,
                self._means,
                self._squares,
                [],
                self._steps,
                fused=True,
                capturable=loss.is_cuda,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.learning_rate * rate_factor,
                weight_decay=0.0,
                eps=1e-8,
                maximize=False,
            )
