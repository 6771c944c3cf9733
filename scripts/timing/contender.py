"""One thing to time, in a process of its own: that gives it its own memory figure, allocator and Python."""

import importlib
import json
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]


class Contender:
    """Times `scripts.timing.<module>.build(device, **options)` whenever it is asked to."""

    def __init__(self, module: str, device: str, python: str = sys.executable, **options: Any) -> None:
        self.samples: list[float] = []
        self.peak_bytes = 0
        self._process = subprocess.Popen(
            [python, "-m", __name__, module, device, json.dumps(options)],
            env=os.environ | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.flops, self.precision = 0, ""

    def wait_until_ready(self) -> None:
        """Call it on all contenders before timing any: they start side by side."""
        self.flops, self.precision = self._answer()

    def _answer(self) -> Any:
        assert self._process.stdout
        line = self._process.stdout.readline()
        if not line:
            sys.exit(f"A contender failed; its error is above: {self._process.args!r}")
        return json.loads(line)

    def measure(self, seconds: float) -> None:
        print(seconds, file=self._process.stdin, flush=True)
        each, self.peak_bytes = self._answer()
        self.samples.append(each)

    def close(self) -> None:
        self._process.communicate()


def _onednn_flops(torch: Any) -> dict[Any, Any]:
    """PyTorch's counter doesn't know that kernel."""
    if not torch.backends.mkldnn.is_available():
        return {}
    return {torch.ops.mkldnn._linear_pointwise: lambda x, weight, *_, **__: 2 * x[0] * x[1] * weight[0]}


def _serve(module: str, device_name: str, options: str) -> None:
    answers, sys.stdout = sys.stdout, sys.stderr  # libraries may print
    import torch
    from torch.utils.flop_counter import FlopCounterMode

    device, settings = torch.device(device_name), json.loads(options)
    torch.manual_seed(0)
    update = importlib.import_module(f"scripts.timing.{module}").build(device, **settings)
    update()
    counter = FlopCounterMode(display=False, custom_mapping=_onednn_flops(torch))
    if not (settings.get("cuda_graph") or settings.get("compile")):  # those hide their operations
        with counter:
            update()
            update()
    update()
    wait = getattr(update, "wait", torch.cuda.synchronize if device.type == "cuda" else lambda: None)
    wait()
    precision = update.__self__.agent.precision if module == "ours" else "float32"
    facts = [counter.get_total_flops() // 2, precision]
    print(json.dumps(facts), file=answers, flush=True)
    # Launches return at once, and would queue up seconds of work. Even counts suit an actor that takes turns.
    burst = 20 if device.type == "cuda" else 2
    for request in sys.stdin:
        wait()
        started, count = time.perf_counter(), 0
        while not count or time.perf_counter() - started < float(request):
            for _ in range(burst):
                update()
            wait()
            count += burst
        each = (time.perf_counter() - started) / count
        resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
            1 if sys.platform == "darwin" else 1024
        )
        peak = torch.cuda.max_memory_allocated() if device.type == "cuda" else resident
        print(json.dumps([each, peak]), file=answers, flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
