"""Times one update against other implementations, interleaved in one run.

Prints Markdown tables. It needs the installed package. Run it on a quiet machine.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import torch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from o2o.nets.kernels import processor
from scripts.timing.contender import Contender

MATRIX_SHAPES = {"cpu": ((1024, 256), (2048, 2048)), "cuda": ((8192, 8192),)}
STRIDES = {"penalty.stride": 4, "backup.stride": 4}
FLOAT32 = {"critic.precision": "float32"}
MODES: dict[str, dict[str, Any]] = {"": {}, ", compiled": {"compile": True}}
SMALL: dict[str, dict[str, Any]] = {
    "point, offline": {"choices": ["task=pointmaze-umaze"]},
    "point, online": {"choices": ["task=pointmaze-umaze"], "online": True},
    "ant, online": {"choices": ["task=antmaze-umaze", "preset=cpu"], "online": True},
}
# Each baseline's name, and the folder that a clone of its fastest known JAX code has.
BASELINES = {
    "iql": ("IQL", "implicit_q_learning"),
    "rebrac": ("ReBRAC", "CORL"),
    "fql": ("FQL", "fql"),
    "rlpd": ("RLPD", "rlpd"),
}


class Row(NamedTuple):
    algorithm: str
    is_peer: bool
    start: Callable[[], Contender]


def lineup(device: str, peer_python: str | None, clones: Path | None = None) -> dict[str, Row]:
    rows: dict[str, Row] = {}

    def add(
        name: str, algorithm: str, module: str, python: str | None = sys.executable, **options: Any
    ) -> None:
        if python:
            rows[name] = Row(
                algorithm, module != "ours", partial(Contender, module, device, python, **options)
            )

    add("Cal-QL, d3rlpy", "calql", "peer", peer_python)
    add("Cal-QL, plain PyTorch loop", "calql", "plain")
    for name, options in _variants(device).items():
        add(f"o2o {name}", "calql", "ours", **options)
    for algo, (name, folder) in BASELINES.items():
        if algo in ("iql", "rebrac"):
            add(f"{name}, d3rlpy", algo, "peer", peer_python, algo=algo)
        if clones and (clones / folder).is_dir():
            add(
                f"{name}, JAX ({folder})",
                algo,
                "jax_peers",
                peer_python,
                algo=algo,
                clone=str(clones / folder),
            )
        for mode, options in MODES.items():
            add(f"{name}, ours{mode}", algo, "ours", algo=algo, online=algo == "rlpd", **options)
    for name, overrides in SMALL.items():
        for mode, options in MODES.items():
            add(f"preset=cpu, {name}{mode}", name, "ours", **overrides, **options)
    return rows


def _variants(device: str) -> dict[str, dict[str, Any]]:
    variants: dict[str, dict[str, Any]] = {}
    for phase in ("offline", "online"):
        own: dict[str, Any] = {"online": phase == "online"}
        variants |= {phase + mode: own | options for mode, options in MODES.items()}
        if device == "cpu" and processor().has_bfloat16:
            variants[f"{phase}, float32"] = own | {"changes": FLOAT32}
        variants[f"{phase}, strides of 4"] = own | {"changes": STRIDES}
        if device == "cuda":
            graph, half = own | {"cuda_graph": True}, {"changes": {"critic.precision": "bfloat16"}}
            variants |= {
                f"{phase}, graph": graph,
                f"{phase}, graph, compiled": graph | {"compile": True},
                f"{phase}, graph, tf32": graph | {"changes": {"critic.precision": "tf32"}},
                f"{phase}, graph, bfloat16": graph | half,
                f"{phase}, graph, bfloat16, compiled": graph | half | {"compile": True},
            }
    return variants | {
        "offline, full backward": {"changes": {"penalty.backward": "full"}},
        "offline, 2 critics": {"changes": {"critic.members": 2}},
        "offline, 10 critics": {"changes": {"critic.members": 10}},
    }


def starts(contender: Contender) -> bool:
    try:
        contender.wait_until_ready()
    except SystemExit as failure:  # one broken row must not cost the others
        print(failure, file=sys.stderr)
        return False
    return True


def table(contenders: dict[str, Contender], rows: dict[str, Row]) -> str:
    """Cal-QL's rows are held against its first peer, and another algorithm's against its fastest."""
    seconds = {name: median(contender.samples) for name, contender in contenders.items()}
    lines = [
        "| update | precision | ms | range | × the peer | × eager | GFLOP | peak GB |",
        "|---|---|---|---|---|---|---|---|",
    ]
    for name, contender in contenders.items():
        each, samples, algorithm = seconds[name], contender.samples, rows[name].algorithm
        peers = [seconds[n] for n in contenders if rows[n].is_peer and rows[n].algorithm == algorithm]
        ratio = f"{(peers[0] if algorithm == 'calql' else min(peers)) / each:.2f}" if peers else ""
        eager = name.removesuffix(", compiled")
        gain = f"{seconds[eager] / each:.2f}" if eager != name and eager in seconds else ""
        arithmetic = f"{contender.flops / 1e9:.2f}" if contender.flops else ""
        lines.append(
            f"| {name} | {contender.precision} | {1e3 * each:.4g} "
            f"| {1e3 * min(samples):.4g} to {1e3 * max(samples):.4g} "
            f"| {ratio} | {gain} | {arithmetic} | {contender.peak_bytes / 1e9:.2f} |"
        )
    return "\n".join(lines)


def slowdown_side_by_side(row: Row, jobs: int, seconds: float = 2.0) -> float:
    """How many times as long an update takes when that many processes share the device, as a sweep's do."""
    everyone = [row.start() for _ in range(jobs)]
    for contender in everyone:
        contender.wait_until_ready()
    everyone[0].measure(seconds)
    with ThreadPoolExecutor(jobs) as pool:
        list(pool.map(lambda contender: contender.measure(seconds), everyone))
    for contender in everyone:
        contender.close()
    return median(contender.samples[-1] for contender in everyone) / everyone[0].samples[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", choices=["cpu", "cuda"], default="cuda" if torch.cuda.is_available() else "cpu"
    )
    parser.add_argument(
        "--d3rlpy-python", metavar="PYTHON", help="the interpreter of an environment with d3rlpy"
    )
    parser.add_argument("--clones", type=Path, help="a folder of the JAX peers, for that interpreter to run")
    parser.add_argument("--rounds", type=int, default=7, help="each figure is a median over these")
    parser.add_argument("--rows", metavar="REGEX", default="", help="only these rows, and their peers")
    parser.add_argument("--updates-only", action="store_true", help="skip the whole-run split")
    parser.add_argument("--jobs", type=int, default=1, help="also time so many of the last row side by side")
    arguments = parser.parse_args()
    device = arguments.device
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    if arguments.d3rlpy_python and not Path(arguments.d3rlpy_python).is_file():
        parser.error(f"{arguments.d3rlpy_python} is not a file")
    if arguments.clones and not (arguments.d3rlpy_python and arguments.clones.is_dir()):
        parser.error("--clones needs a folder, and --d3rlpy-python")
    available = lineup(device, arguments.d3rlpy_python, arguments.clones)
    try:
        chosen = [name for name in available if re.search(arguments.rows, name)]
    except re.error as error:
        parser.error(f"--rows is not a regular expression: {error}")
    if not chosen:
        parser.error(f"--rows matches none of: {'; '.join(available)}")

    algorithms = {available[name].algorithm for name in chosen}
    contenders = {
        name: row.start()
        for name, row in available.items()
        if name in chosen or (row.is_peer and row.algorithm in algorithms)
    }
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
    features = torch.backends.cpu.get_cpu_capability() + " and bfloat16" * processor().has_bfloat16
    cpu = f"{processor().name} with {features}, {os.cpu_count()} cores, {torch.get_num_threads()} threads"
    hardware = torch.cuda.get_device_name() if device == "cuda" else cpu
    print(f"{hardware}, torch {torch.__version__}. Matrix rate in float32: {floor / 1e9:.0f} GFLOP/s.\n")
    print(table(contenders, available), flush=True)
    if arguments.jobs > 1:
        slowdown = slowdown_side_by_side(available[chosen[-1]], arguments.jobs)
        print(f"\n{arguments.jobs} jobs of {chosen[-1]} take {slowdown:.2f} times as long as one.")
    if not arguments.updates_only:
        from scripts.timing.whole_run import split

        print(f"\n{split(device)}")
    if failed:
        sys.exit(f"These rows failed: {'; '.join(failed)}")


if __name__ == "__main__":
    main()
