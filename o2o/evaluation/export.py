"""A policy as files that act without o2o: from flat observations to the environment's own actions."""

import contextlib
import io
import json
import logging
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from o2o.common.files import atomic_write
from o2o.errors import O2OError
from o2o.evaluation.policy import WIDTH, Policy
from o2o.evaluation.recording import Recorded

TOLERANCE = 1e-3  # of half an action's range
CHECKED_ROWS = (1, 13)


class Standalone(nn.Module):
    low: Tensor
    high: Tensor

    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self.inner = policy.module
        low, high = policy.task.action.in_float32
        self.register_buffer("low", torch.tensor(low))
        self.register_buffer("high", torch.tensor(high))

    def forward(self, observation: Tensor, noise: Tensor | None = None) -> Tensor:
        joined = observation if noise is None else torch.cat([observation, noise], -1)
        unit = self.inner(joined, WIDTH) if isinstance(self.inner, Recorded) else self.inner(joined)
        return ((self.high + self.low) / 2 + (self.high - self.low) / 2 * unit).clamp(self.low, self.high)


def export_policy(policy: Policy, stem: Path, source: dict[str, str | int]) -> list[Path]:
    """Nothing is written unless both forms act as the policy does."""
    task, saved = policy.task, io.BytesIO()
    try:
        with _quiet():
            program = _traced(policy)
            torch.export.save(program, saved)
            converted = torch.onnx.export(program, output_names=["action"], dynamo=True, verbose=False)
            assert converted
            onnx = converted.model_proto.SerializeToString()
    except Exception as error:  # each stage of the exporter raises its own kinds
        raise O2OError(f"PyTorch can't export this policy: {str(error).strip().splitlines()[0]}") from error
    _check(policy, program, onnx)
    with torch.random.fork_rng(devices=[]):
        shape = policy.unit_action(np.zeros(task.observation.size)).shape
    facts = source | {
        "env_id": task.env.id if task.env.exists else None,
        "observation": [{"name": name, "shape": shape} for name, shape in task.observation.parts.items()],
        "action": {"shape": shape, **vars(task.action)},
    }
    facts |= {"noise": {"shape": [policy.inputs["noise"]]}} if "noise" in policy.inputs else {}
    contents = {".onnx": onnx, ".pt2": saved.getvalue(), ".json": f"{json.dumps(facts, indent=2)}\n".encode()}
    for suffix, content in contents.items():
        with atomic_write(stem.with_suffix(suffix)) as file:
            file.write(content)
    return [stem.with_suffix(suffix) for suffix in contents]


def _traced(policy: Policy) -> torch.export.ExportedProgram:
    module, batch = Standalone(policy).eval().requires_grad_(False), torch.export.Dim("batch")
    examples = tuple(torch.zeros(3, size) for size in policy.inputs.values())
    program = torch.export.export(module, examples, dynamic_shapes=[{0: batch}] * len(examples))
    program = program.run_decompositions()
    for node in program.graph.nodes:  # they hold this machine's paths
        for name in ("stack_trace", "from_node"):
            node.meta.pop(name, None)
    return program


def _check(policy: Policy, program: torch.export.ExportedProgram, onnx: bytes) -> None:
    session, bounds = onnxruntime.InferenceSession(onnx), policy.task.action
    plain = Policy(policy.task, policy.module)  # which is given any noise, and draws none
    for rows in CHECKED_ROWS:
        generator = np.random.default_rng(0)
        inputs = {name: generator.standard_normal((rows, n), np.float32) for name, n in policy.inputs.items()}
        joined = np.concatenate(list(inputs.values()), -1)
        with torch.random.fork_rng(devices=[]):
            expected, again = (bounds.to_unit(bounds.from_unit(plain.unit_action(joined))) for _ in range(2))
            found = {"PyTorch": program.module()(*map(torch.from_numpy, inputs.values())).numpy()}
        found["ONNX"] = session.run(None, inputs)[0]
        for form, actions in found.items():
            error = np.abs(bounds.to_unit(actions) - expected).max()
            if np.array_equal(expected, again) and not error <= TOLERANCE:  # noise can't be compared
                raise O2OError(f"The {form} export's actions are off by {error:.2g}, so nothing was written.")


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter talks of deprecations and of optional packages that no policy uses."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
