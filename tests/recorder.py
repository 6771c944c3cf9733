"""Records PyTorch's operations, to tell without a GPU whether they could be captured as a graph."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode

# Each needs a value on the host, or makes a shape that depends on one.
HOST_READS = (
    "_local_scalar_dense",
    "nonzero",
    "masked_select",
    "unique",
    "equal",
    "multinomial",
    "lift_fresh",
)


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        plain = [tuple(arg.shape) if isinstance(arg, torch.Tensor) else arg for arg in args]
        self.operations.append((str(operation), [arg for arg in plain if not isinstance(arg, list)]))
        return operation(*args, **kwargs or {})

    def host_reads(self):
        return [name for name, _ in self.operations if any(read in name for read in HOST_READS)]
