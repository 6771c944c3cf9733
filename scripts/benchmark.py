"""Times one update at the published size against other implementations, interleaved in one run.

Prints Markdown tables. It needs the installed package. Run it on a quiet machine.
"""

import argparse
import os
import platform
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts.timing.contender import Contender

MATRIX_SHAPES = {"cpu": ((1024, 256), (2048, 2048)), "cuda": ((8192, 8192),)}
NO_STRIDES = {"penalty.stride": 1, "backup.stride": 1}


def lineup(device: str, d3rlpy_python: str | None) -> dict[str, Callable[[], Contender]]:
    """What starts each row. The first is the one that the others are compared with."""
    others: dict[str, Callable[[], Contender]] = {}
    if d3rlpy_python:
        others["d3rlpy"] = partial(Contender, "peer", device, d3rlpy_python)
    if d3rlpy_python and device == "cpu":
        others["d3rlpy, our allocator settings"] = partial(
            Contender, "peer", device, d3rlpy_python, our_allocator=True
        )
    others["plain PyTorch loop"] = partial(Contender, "plain", device)
    variants: dict[str, dict[str, Any]] = {
        "offline": {"rows": 1_000_000},
        "online": {"online": True},
        "offline, no strides": {"changes": NO_STRIDES},
        "online, no strides": {"online": True, "changes": NO_STRIDES},
        "offline, no strides, full backward": {"changes": NO_STRIDES | {"penalty.backward": "full"}},
        "offline, 4 actions": {"changes": {"sampled_actions": 4}},
        "offline, 10M transitions": {"rows": 10_000_000},
        "online, check=self": {"online": True, "changes": {"check": "self"}},
    }
    for count in (2, 10, 50):
        variants[f"offline, {count} critics"] = {"changes": {"critic.members": count}}
    if device == "cuda":
        half = {"changes": {"critic.precision": "bfloat16"}}
        for phase in ("offline", "online"):
            graph: dict[str, Any] = {"online": phase == "online", "cuda_graph": True}
            variants |= {
                f"{phase}, graph": graph,
                f"{phase}, graph, compiled": graph | {"compile": True},
                f"{phase}, graph, tf32": graph | {"changes": {"critic.precision": "tf32"}},
                f"{phase}, graph, bfloat16": graph | half,
                f"{phase}, graph, bfloat16, compiled": graph | half | {"compile": True},
            }
    return others | {
        f"o2o {name}": partial(Contender, "ours", device, **options) for name, options in variants.items()
    }


def starts(contender: Contender) -> bool:
    try:
        contender.wait_until_ready()
    except SystemExit as failure:  # one broken row must not cost the others
        print(failure, file=sys.stderr)
        return False
    return True


def table(contenders: dict[str, Contender], floor: float) -> str:
    baseline_name, baseline = next(iter(contenders.items()))
    lines = [
        f"| update | ms | range | × {baseline_name} | GFLOP | of the matrix rate | peak GB |",
        "|---|---|---|---|---|---|---|",
    ]
    for name, contender in contenders.items():
        each, samples = median(contender.samples), contender.samples
        arithmetic = (
            f"{contender.flops / 1e9:.1f} | {contender.flops / each / floor:.0%}" if contender.flops else "|"
        )
        lines.append(
            f"| {name} | {1e3 * each:.4g} | {1e3 * min(samples):.4g} to {1e3 * max(samples):.4g} "
            f"| {median(baseline.samples) / each:.2f} | {arithmetic} | {contender.peak_bytes / 1e9:.2f} |"
        )
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument(
        "--d3rlpy-python", metavar="PYTHON", help="the interpreter of an environment with d3rlpy"
    )
    parser.add_argument("--rounds", type=int, default=7, help="each figure is a median over these")
    parser.add_argument("--rows", metavar="REGEX", default="", help="only these rows, and the baseline")
    parser.add_argument("--updates-only", action="store_true", help="skip the whole-run split")
    arguments = parser.parse_args()
    device = arguments.device
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    if arguments.d3rlpy_python and not Path(arguments.d3rlpy_python).is_file():
        parser.error(f"{arguments.d3rlpy_python} is not a file")
    available = lineup(device, arguments.d3rlpy_python)
    try:
        chosen = [name for name in available if re.search(arguments.rows, name)]
    except re.error as error:
        parser.error(f"--rows is not a regular expression: {error}")
    if not chosen:
        parser.error(f"--rows matches none of: {'; '.join(available)}")

    baseline = next(iter(available))
    contenders = {name: start() for name, start in available.items() if name in (baseline, *chosen)}
    multiplies = [
        Contender("matmul", device, rows=rows, width=width) for rows, width in MATRIX_SHAPES[device]
    ]
    for contender in multiplies:
        contender.wait_until_ready()
    failed = [name for name, contender in contenders.items() if not starts(contender)]
    contenders = {name: contender for name, contender in contenders.items() if name not in failed}
    if not contenders:
        sys.exit("No row could start.")
    everyone = [*contenders.values(), *multiplies]
    for _ in range(arguments.rounds):
        for contender in everyone:
            contender.measure(seconds=0.4)
    for contender in everyone:
        contender.close()

    floor = max(multiply.flops / median(multiply.samples) for multiply in multiplies)
    cpu = f"{os.cpu_count()} {platform.machine()} cores, {torch.get_num_threads()} threads"
    hardware = torch.cuda.get_device_name() if device == "cuda" else cpu
    print(f"{hardware}, torch {torch.__version__}. Matrix rate in float32: {floor / 1e9:.0f} GFLOP/s.\n")
    print(table(contenders, floor), flush=True)
    if not arguments.updates_only:
        from scripts.timing.whole_run import split

        print(f"\n{split(device)}")
    if failed:
        sys.exit(f"These rows failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
