"""A layer's product, by the library that suits the processor.

The choice follows the processor's features, and never a timing, so that a run repeats to the last bit.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from o2o.nets.tf32 import tf32_product

# Multiplications in a product. Below this, a call to oneDNN costs more than it saves.
LEAST_FOR_ONEDNN = 1 << 23
LEAST_WIDTH_FOR_BFLOAT16 = 256


class Processor(NamedTuple):
    name: str
    outruns_mkl: bool  # it has AVX-512, which PyTorch's default library uses on Intel's processors alone
    has_bfloat16: bool


@functools.cache
def processor() -> Processor:
    features = torch.cpu.get_capabilities()
    name = str(features.get("cpu_name") or features["architecture"])
    # PyTorch's own answer, which ATEN_CPU_CAPABILITY can lower.
    is_wide = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
    return Processor(name, is_wide and "AMD" in name, is_wide and bool(features.get("avx512_bf16")))


def gains_from_bfloat16(device: torch.device, widths: Sequence[int]) -> bool:
    """Narrow layers gain nothing. On a GPU it has not been tried."""
    return device.type == "cpu" and processor().has_bfloat16 and min(widths) >= LEAST_WIDTH_FOR_BFLOAT16


def prefers_onednn(x: Tensor, multiplications: int) -> bool:
    """For a product of that size with `x`, over what PyTorch would call."""
    if torch.compiler.is_exporting() or not x.is_cpu or multiplications < LEAST_FOR_ONEDNN:
        return False
    if x.dtype == torch.bfloat16:  # PyTorch takes oneDNN for that too, but can't fuse the ReLU
        return processor().has_bfloat16
    return x.dtype == torch.float32 and processor().outruns_mkl


def layer(x: Tensor, weight: Tensor, bias: Tensor, relu: bool, in_tf32: bool = False) -> Tensor:
    """x·weight + bias for x [rows, inputs] or [members, rows, inputs], and then perhaps a ReLU."""
    if x.ndim == 3 or not prefers_onednn(x, x.shape[0] * weight.numel()):
        affine = torch.addmm if x.ndim == 2 else torch.baddbmm
        y = tf32_product(x, weight).add_(bias) if in_tf32 else affine(bias, x, weight)
        return y.relu_() if relu else y
    if not torch.is_grad_enabled():
        return _product(x, weight, bias, relu)
    return _Layer.apply(x, _Weights.apply(weight, bias, x.detach()), weight.detach(), bias.detach(), relu)


def _product(left: Tensor, right: Tensor, bias: Tensor | None = None, relu: bool = False) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise.default(left, right.T, bias, "relu" if relu else "none", [], "")


class _Layer(torch.autograd.Function):
    """PyTorch has oneDNN's kernel, but no gradient for it. That of the weights goes on to `_Weights`."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, _: Tensor, weight: Tensor, bias: Tensor, relu: bool) -> Tensor:
        y = _product(x, weight, bias, relu)
        ctx.save_for_backward(weight, y if relu else None)
        return y

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weight, y = ctx.saved_tensors
        if y is not None:
            gradient = torch.ops.aten.threshold_backward(gradient, y, 0)
        return _product(gradient, weight.T) if ctx.needs_input_grad[0] else None, gradient, None, None, None


class _Weights(torch.autograd.Function):
    """A branch of its own, so that autograd skips it when the actor's gradient passes through a critic."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, bias: Tensor, x: Tensor) -> Tensor:
        ctx.save_for_backward(x)
        return x.new_empty(()).expand(len(x), len(bias))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return _product(ctx.saved_tensors[0].T, gradient), gradient.sum(0), None
