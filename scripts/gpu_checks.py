"""Runs the GPU tests, a short AntMaze run and the benchmark within ten minutes, with no network."""

import argparse
import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))
sys.dont_write_bytecode = True  # the checkout stays as it is

from scripts.checking import steps, wheels  # noqa: E402

# Seconds from the start, so a step inherits what the earlier ones didn't use.
DEADLINES = {"setup": 120, "tests": 220, "antmaze": 280, "benchmark": 380, "compiled": 570}
LIBRARIES = ("o2o", "torch", "triton", "numpy", "mujoco", "gymnasium", "minari", "hydra-core", "pydantic")
ANTMAZE = {
    "cuda": "cuda_graph=true task.collect.steps=50000 offline.steps=5000 online.steps=5000 eval.every=2500 "
    "eval.episodes=16",
    "cpu": "preset=cpu_flat task.collect.steps=3000 offline.steps=200 online.steps=200 eval.every=200 "
    "eval.episodes=2 log.every=100",
}


def plan(python: str, device: str) -> dict[str, list[list[str]]]:
    """Each step's commands. They run in a scratch folder."""
    cuda = device == "cuda"
    pytest = f"-m pytest -v -p no:cacheprovider -p xdist -n {4 if cuda else 1} --junitxml tests.xml".split()
    train = f"-m o2o train task=antmaze-umaze task.dataset=generated device={device} run_dir=antmaze".split()
    benchmark = [python, str(ROOT / "scripts" / "benchmark.py"), f"--device={device}"]
    benchmark.append(f"--rounds={5 if cuda else 1}")
    tests = [python, *pytest, str(ROOT / "tests" / "test_gpu.py"), "-k"]
    shared_card = ["--updates-only", "--jobs=8", "--rows", "^o2o .*graph(, compiled)?$"]
    return {
        "setup": [[python, "-c", "import gymnasium_robotics, o2o.cli.train, o2o.training.learner"]],
        "tests": [[*tests, "not compiled"]],
        "antmaze": [[python, *train, *ANTMAZE[device].split()]],
        "benchmark": [[*benchmark, "--rows", "^(?!.*compiled)" if cuda else "o2o online$"]],
        # Last and apart, because nothing bounds the time that compiling takes.
        "compiled": [[*tests, "compiled"], [*benchmark, *shared_card]] if cuda else [],
    }


def gpu_name() -> str:
    program = "import torch; torch.ones(1, device='cuda').item(); print(torch.cuda.get_device_name())"
    probe = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, text=True)
    if probe.returncode:
        sys.exit("error: PyTorch finds no usable CUDA device. --device cpu rehearses without one.")
    return probe.stdout.strip()


def versions(paths: list[str]) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in LIBRARIES:
        found[name] = next((each.version for each in distributions(name=name, path=paths)), "missing")
    return found


def check(device: str, wheel_folder: Path | None, out: Path, scratch: Path) -> bool:
    """Whether every step passed or, in a rehearsal, was skipped."""
    started = time.monotonic()
    gpu = gpu_name() if device == "cuda" else None
    out.mkdir(parents=True, exist_ok=True)
    for name in ("summary.json", "antmaze.jsonl", *(f"{step}.log" for step in DEADLINES)):
        (out / name).unlink(missing_ok=True)  # an earlier run's results would pass for this one's
    environment = steps.private_environment(scratch) | ({} if gpu else {"CUDA_VISIBLE_DEVICES": ""})
    python, paths, install = sys.executable, sys.path, []
    if wheel_folder:
        python, packages = wheels.layered_environment(scratch / "venv")
        paths, install = [packages, *paths], wheels.install_commands(python, packages, wheel_folder)
    commands = plan(python, device)
    commands["setup"][:0] = install

    results: dict[str, dict[str, Any]] = {name: {"status": "unfinished"} for name in commands}
    hardware = {"gpu": gpu, "cores": os.cpu_count(), "platform": platform.platform()}

    def save() -> None:
        summary = {"device": device, "steps": results, "hardware": hardware, "versions": versions(paths)}
        (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")

    save()
    for name, result in results.items():
        begun, status = time.monotonic(), "skipped"
        if commands[name]:
            deadline = started + DEADLINES[name]
            status = steps.run_step(commands[name], out / f"{name}.log", deadline, scratch, environment)
        if name == "tests" and (scratch / "tests.xml").exists():
            result |= steps.count_tests(scratch / "tests.xml")
            status = "skipped" if status == "passed" and not result["passed"] else status
        if name == "antmaze" and (scratch / "antmaze" / "metrics.jsonl").exists():
            shutil.copy(scratch / "antmaze" / "metrics.jsonl", out / "antmaze.jsonl")
        result.update(status=status, seconds=round(time.monotonic() - begun, 1))
        save()
        print(f"{name:<10}{status:<10}{result['seconds']:>6} s", flush=True)
    print(f"The logs and summary.json are in {out}.")
    acceptable = ("passed",) if gpu else ("passed", "skipped")
    return all(result["status"] in acceptable for result in results.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    fetch = commands.add_parser("wheels", help="with a network: fill a folder for CPython 3.12 on x86-64")
    fetch.add_argument("folder", type=Path)
    run = commands.add_parser("run", help="with no network: run the checks")
    run.add_argument("--out", type=Path, required=True, help="the folder for the logs and summary.json")
    run.add_argument("--wheels", type=Path, help="install these and the checkout in a temporary folder")
    run.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu is a rehearsal")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the running step is ended too
    try:
        if arguments.command == "wheels":
            wheels.fetch(arguments.folder)
            return
        folder = arguments.wheels and arguments.wheels.resolve()
        if folder and not any(folder.glob("*.whl")):
            sys.exit(f"error: {arguments.wheels} holds no wheels. The wheels command fetches them.")
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            sys.exit(0 if check(arguments.device, folder, arguments.out, Path(scratch)) else 1)
    except OSError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("Stopped.")


if __name__ == "__main__":
    main()
