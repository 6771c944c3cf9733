"""A batched product in TF32. PyTorch's own switch is global, and would reach the output layer too."""

from typing import Any

import torch
from torch import Tensor


@torch.library.custom_op("o2o::tf32_product", mutates_args=())
def tf32_product(left: Tensor, right: Tensor) -> Tensor:
    """An operator, so that `torch.compile` keeps the switch with the product."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        return torch.bmm(left, right)
    finally:
        matmul.fp32_precision = before


def _keep_factors(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
    (left, right), (of_left, of_right) = ctx.saved_tensors, ctx.needs_input_grad
    return (
        tf32_product(gradient, right.mT) if of_left else None,
        tf32_product(left.mT, gradient) if of_right else None,
    )


tf32_product.register_fake(torch.bmm)
tf32_product.register_autograd(_gradients, setup_context=_keep_factors)
