"""Records an update, with its backward passes and optimisers, as one graph of tensor operations."""

import pickle
import random
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import torch
from torch import Tensor, fx
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing, make_fx
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from o2o.agents.base import Agent
from o2o.agents.optimizer import spelt_out_adam
from o2o.errors import O2OError

aten = torch.ops.aten
# Their numbers become inputs, so that jobs which differ in a rate or a weight compile the same graph.
TAKE_TENSORS = (aten.add, aten.sub, aten.mul, aten.div, aten.le, aten.clamp_min, aten.clamp_max)
TAKE_ONLY_A_SHAPE = (aten.rand_like, aten.randn_like, aten.randint_like)
FEW_OUTPUTS = 2  # a critic's last layer, which is then one kernel with its input's cast to float32
HOST_COPIES = (Tensor.tolist, Tensor.numpy, Tensor.__array__)


class Trace(NamedTuple):
    graph: fx.GraphModule
    inputs: list[Tensor]  # all that it reads or changes
    draws: list[Callable[[], object]]  # they refill the inputs that hold noise


@contextmanager
def undone(agent: Agent) -> Iterator[None]:
    """Updates inside leave no mark on the agent or on any random stream, and no tensor moves."""
    state, noise = agent.state_dict(), agent.generator.get_state()
    saved = [tensor.clone() for tensor in state.values()]
    try:
        with torch.random.fork_rng(devices=[agent.device] if agent.device.type == "cuda" else []):
            yield
    finally:
        torch._foreach_copy_(list(state.values()), saved)
        agent.generator.set_state(noise)


# Under its own name, Inductor takes oneDNN's layer only with weights that never change.
ONEDNN_LAYER = "o2o::onednn_layer"
torch.library.define(ONEDNN_LAYER, "(Tensor x, Tensor weight, Tensor? bias, str then) -> Tensor")
torch.library.impl(
    ONEDNN_LAYER, "cpu", lambda *args: torch.ops.mkldnn._linear_pointwise.default(*args, [], "")
)
torch.library.register_fake(ONEDNN_LAYER, lambda x, weight, *_: x.new_empty(len(x), len(weight)))


def _refuse(cause: str) -> NoReturn:
    raise O2OError(f"The update can't be traced: {cause}. Mend that, or pass compile=false.")


def _caller() -> str:
    libraries = (Path(torch.__file__).parent, Path(__file__))
    frames = reversed(traceback.extract_stack())
    frame = next(each for each in frames if not any(map(Path(each.filename).is_relative_to, libraries)))
    return f"{Path(frame.filename).name}, line {frame.lineno},"


class _NoHostCopies(TorchFunctionMode):
    """They are no operations, so the graph would keep their first values for ever."""

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in HOST_COPIES:
            _refuse(f"{_caller()} copies a tensor to the host")
        return function(*args, **kwargs or {})


class _Recording(TorchDispatchMode):
    """Decides what the graph holds. Noise is drawn outside it, so a seed gives the same in every mode."""

    def __init__(self) -> None:
        super().__init__()
        self.draws: list[Callable[[], object]] = []

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kind, kwargs = operation.overloadpacket, kwargs or {}
        if torch.Tag.data_dependent_output in operation.tags:
            _refuse(f"{_caller()} reads a tensor's value on the host, as .item() and `if tensor` do")
        has_mask = kind is aten.index and any(getattr(x, "dtype", None) == torch.bool for x in args[1])
        if has_mask or (torch.Tag.dynamic_output_shape in operation.tags and kind is not aten.index):
            _refuse(f"{_caller()} makes a tensor whose shape depends on values, where torch.where would not")
        if torch.Tag.nondeterministic_seeded in operation.tags:
            return self._noise(operation, args, kwargs)
        if kind is aten._fused_adam_:
            with self:
                return spelt_out_adam(*args, **kwargs)
        if operation.name() == "mkldnn::_linear_pointwise":
            return torch.ops.o2o.onednn_layer(*args[:4])
        if kind is aten.addmm and not kwargs and args[1].is_cpu and len(args[1]) <= FEW_OUTPUTS:
            return (args[1].unsqueeze(1) * args[2].T).sum(-1) + args[0]
        if kind is aten.baddbmm and not kwargs and args[0].dtype == torch.float32:
            return torch.bmm(*args[1:]) + args[0]  # which joins the next kernel, where BLAS would copy it
        has_number = kind in TAKE_TENSORS and len(args) == 2 and type(args[1]) is float
        if has_number and torch.result_type(*args) == torch.float32:
            with disable_proxy_modes_tracing():
                number = args[0].new_full((), args[1], dtype=torch.float32)
            return kind.Tensor(args[0], number, **kwargs)
        return operation(*args, **kwargs)

    def _noise(self, operation: Any, args: Any, kwargs: Any) -> Any:
        fills = operation._schema.is_mutable
        if any(map(torch.is_tensor, args[fills or operation.overloadpacket in TAKE_ONLY_A_SHAPE :])):
            if kwargs.get("generator") is not None:
                _refuse(f"{_caller()} draws from a tensor's values, and not by torch.rand or torch.randn")
            return operation(*args, **kwargs)  # such as dropout on CUDA
        with disable_proxy_modes_tracing():
            noise = operation(*args, **kwargs).clone()
        self.draws.append(lambda: noise.set_(operation(*args, **kwargs)))
        return args[0].copy_(noise) if fills else noise


def _held_tensors_as_inputs(module: fx.GraphModule) -> list[Tensor]:
    graph, held = module.graph, module.graph.find_nodes(op="get_attr")
    inputs: dict[Tensor, fx.Node] = {}
    with graph.inserting_before(next(iter(graph.nodes))):
        for node in held:
            if (tensor := getattr(module, str(node.target))) not in inputs:
                inputs[tensor] = graph.placeholder(f"input{len(inputs)}")
            node.replace_all_uses_with(inputs[tensor])
    for node in held:
        graph.erase_node(node)
    return [tensor.detach() if tensor.requires_grad else tensor for tensor in inputs]


def _python_noise() -> bytes:
    return pickle.dumps([random.getstate(), np.random.get_state()])


def trace(update: Callable[[], list[Tensor]], agent: Agent) -> Trace:
    """`update` must read its inputs from fixed tensors. The agent is left as it was."""
    recording, before = _Recording(), agent.state_dict()

    def recorded() -> list[Tensor]:
        noise = _python_noise()
        with _NoHostCopies(), recording:
            outputs = update()
        if noise != _python_noise():
            _refuse("it draws from Python's or NumPy's random numbers, and not from self.generator")
        return outputs

    with undone(agent):
        module = make_fx(recorded)()
    for name, tensor in agent.state_dict().items():
        if name not in before or tensor.data_ptr() != before[name].data_ptr():
            _refuse(f"it replaces {name}, where it should change that tensor in place")
    module.graph.eliminate_dead_code()
    inputs = _held_tensors_as_inputs(module)
    return Trace(fx.GraphModule({}, module.graph), inputs, recording.draws)
