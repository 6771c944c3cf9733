"""A module as a list of tensor operations: plain data, which runs without the module's code."""

import operator
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from o2o.errors import O2OError

Recording = dict[str, Any]

# Arithmetic and views that PyTorch's tags leave out.
ALSO_ALLOWED = {
    *("t", "transpose", "split", "unbind", "stack", "detach", "_unsafe_view", "lift_fresh_copy"),
    *("ones_like", "zeros_like", "ones", "zeros", "new_ones", "new_zeros", "linalg_vector_norm"),
    *("baddbmm", "glu", "_prelu_kernel", "_weight_norm_interface", "native_batch_norm", "randn_like"),
}
TAKING_A_SHAPE = tuple(
    f"aten.{name}."
    for name in (
        "view",
        "_unsafe_view",
        "expand",
        "rand",
        "randn",
        "full",
        "ones",
        "zeros",
        "new_ones",
        "new_zeros",
    )
)
NAMED_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format)


def _is_allowed(operation: Any) -> bool:
    """Only what computes tensors from tensors, so that a checkpoint reaches no file and no function."""
    namespace, name, _ = str(operation).split(".")
    tags = {torch.Tag.core, torch.Tag.pointwise} & set(operation.tags)
    return namespace == "aten" and bool(tags or name in ALSO_ALLOWED)


class _WithinTorch(TorchFunctionMode):
    """A value that leaves PyTorch could choose a branch, and the recording would hold only that one."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (Tensor.numpy, Tensor.__array__, Tensor.tolist, Tensor.item, Tensor.__bool__):
            raise TypeError(function)
        return function(*args, **kwargs or {})


def record(module: nn.Module, examples: Tensor) -> Recording | None:
    """From `examples` [n, rows, inputs]. None unless the recording gives the module's result for them all."""
    from torch.fx.experimental.proxy_tensor import make_fx  # slow to import, and few runs need it

    simpler = {op: way for op, way in torch.export.default_decompositions().items() if not _is_allowed(op)}
    try:
        with torch.no_grad(), torch.random.fork_rng(devices=[]):
            with _WithinTorch():
                module(examples[0].clone())
            recording = _listed(make_fx(module, decomposition_table=simpler)(examples[0]))
            replayed = Recorded(recording)
            for example in examples:
                results = []
                for each in (module, replayed):
                    torch.default_generator.manual_seed(0)
                    results.append(each(example.clone()))
                torch.testing.assert_close(*results)
    except Exception:  # whatever a module does that isn't tensor arithmetic
        return None
    return recording


def _listed(traced: torch.fx.GraphModule) -> Recording:
    traced.graph.eliminate_dead_code()
    places = {node: place for place, node in enumerate(traced.graph.nodes)}

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if isinstance(value, torch.fx.Node):
            return {"result": places[value]}
        if isinstance(value, NAMED_CONSTANTS):
            return {"constant": str(value).removeprefix("torch.")}
        if not isinstance(value, bool | int | float | str | torch.device | None):
            raise TypeError(value)
        return value

    _, *inner, output = traced.graph.nodes
    steps: list[Any] = []
    for node in inner:
        if node.op == "get_attr":
            steps.append(operator.attrgetter(node.target)(traced).detach().clone())
        else:
            name = "getitem" if node.target is operator.getitem else str(node.target)
            steps.append([name, plain(node.args), {key: plain(value) for key, value in node.kwargs.items()}])
    return {"steps": steps, "output": plain(output.args[0])}


def _operation(name: str) -> Any:
    if name == "getitem":
        return operator.getitem
    _, packet, overload = name.split(".")
    operation = getattr(getattr(torch.ops.aten, packet, None), overload, None)
    if str(operation) != name or not _is_allowed(operation):
        raise O2OError(
            f"The checkpoint's policy uses {name}, which is not plain arithmetic, and was not run."
        )
    return operation


def _with_rows(name: str, args: list[Any], before: int, rows: int) -> list[Any]:
    if "view" in name and args[0].shape[:1] and type(args[0].shape[0]) is int:  # of a weight, when exporting
        return args
    return [[rows, *arg[1:]] if isinstance(arg, list) and arg[:1] == [before] else arg for arg in args]


class Recorded(nn.Module):
    """Takes inputs of the shape that was recorded."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self._steps, self._output = recording["steps"], recording["output"]
        for step in self._steps:
            if not isinstance(step, Tensor):
                _operation(step[0])

    def forward(self, inputs: Tensor, recorded_rows: int | None = None) -> Tensor:
        """With `recorded_rows`, a shape that began with that number follows the inputs' rows instead."""
        results = [inputs]

        def value(plain: Any) -> Any:
            if isinstance(plain, list):
                return [value(item) for item in plain]
            if not isinstance(plain, dict):
                return plain
            if "result" in plain:
                return results[plain["result"]]
            constant = vars(torch).get(plain["constant"])
            return constant if isinstance(constant, NAMED_CONSTANTS) else None

        for step in self._steps:
            if not isinstance(step, Tensor):
                name, args, kwargs = step
                args = value(args)
                if recorded_rows and name.startswith(TAKING_A_SHAPE):
                    args = _with_rows(name, args, recorded_rows, inputs.shape[0])
                step = _operation(name)(*args, **{key: value(item) for key, item in kwargs.items()})
            results.append(step)
        return value(self._output)
