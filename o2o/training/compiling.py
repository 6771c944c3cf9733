"""Compiles a traced update with Inductor, whose cache on disk serves every job of a sweep."""

import os
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor

from o2o.agents.base import Agent
from o2o.errors import O2OError
from o2o.training.interrupts import stop_signals_blocked
from o2o.training.tracing import Trace, trace

Update = Callable[[], list[Tensor]]


def _inductor(traced: Trace, on_cpu: bool) -> Callable[..., list[Tensor]]:
    from torch._inductor import standalone_compile  # it takes seconds to import

    options: dict[str, Any] = {
        "cpp_wrapper": on_cpu,  # or Python would call each kernel
        "cpp.threads": torch.get_num_threads(),
        "compile_threads": 1,
        "deterministic": True,  # no kernel is chosen by a timing, so a resumed run gets the same ones
        "fallback_random": True,
    }
    return standalone_compile(
        traced.graph,
        [*traced.inputs],
        dynamic_shapes="from_example_inputs",
        options={"config_patches": options},
    )


def compiled(update: Update, agent: Agent) -> Update:
    traced = trace(update, agent)
    print("Compiling the update. The first time, that takes from seconds to minutes.", flush=True)
    # Ctrl-C would reach the compiler too, and look like its failure.
    shield = stop_signals_blocked() if os.name == "posix" else nullcontext()
    try:
        with torch.no_grad(), shield, warnings.catch_warnings(action="ignore"):
            kernels = _inductor(traced, agent.device.type == "cpu")
    except (OSError, RuntimeError) as error:
        lines = str(error).splitlines()
        cause = next((line for line in lines if "error:" in line), lines[0])
        raise O2OError(f"The update can't be compiled ({cause}). compile=false doesn't try.") from error

    def run() -> list[Tensor]:
        for draw in traced.draws:
            draw()
        return kernels(*traced.inputs)

    return run
