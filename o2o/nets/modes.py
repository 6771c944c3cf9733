"""Using a network outside an update, whatever layers it has."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from torch import Tensor, nn

Module = TypeVar("Module", bound=nn.Module)


@contextmanager
def in_eval_mode(module: nn.Module) -> Iterator[None]:
    """So that dropout rests, and batch normalisation neither needs a batch nor learns from one."""
    training = [part for part in module.modules() if part.training]
    module.eval()
    try:
        yield
    finally:
        for part in training:
            part.training = True


def frozen_copy(module: Module) -> Module:
    return copy.deepcopy(module).requires_grad_(False)


def eval_copy(module: nn.Module) -> nn.Module:
    """On the CPU. A layer such as weight normalisation keeps a computed tensor, which `deepcopy` refuses."""
    values = (value for part in module.modules() for value in vars(part).values())
    computed = {
        id(value): value.detach() for value in values if isinstance(value, Tensor) and not value.is_leaf
    }
    return copy.deepcopy(module, computed).cpu().eval()
