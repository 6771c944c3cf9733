"""The script that runs the GPU checks, with stand-ins for its steps."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from scripts import gpu_checks
from scripts.checking import wheels

ALL_SKIPPED = '<testsuite><testcase name="a"><skipped/></testcase></testsuite>'


def check(monkeypatch, device="cpu", **programs):
    commands = {name: [["sh", "-c", program]] for name, program in ({"setup": ":"} | programs).items()}
    monkeypatch.setattr(gpu_checks, "plan", lambda *_: commands)
    monkeypatch.setattr(gpu_checks, "gpu_name", lambda: "a stand-in")
    Path("scratch").mkdir()
    succeeded = gpu_checks.check(device, None, Path("out"), Path("scratch").resolve())
    return succeeded, json.loads(Path("out/summary.json").read_text())["steps"]


def test_a_failure_or_a_time_out_costs_no_other_step(monkeypatch):
    monkeypatch.setitem(gpu_checks.DEADLINES, "antmaze", 0.5)
    hanging = "sleep 60 & echo $!; wait"  # the worker ignores SIGINT
    succeeded, steps = check(monkeypatch, tests="exit 1", antmaze=hanging, benchmark="echo ~")
    assert not succeeded
    assert [step["status"] for step in steps.values()] == ["passed", "failed", "timed out", "passed"]
    assert Path("out/benchmark.log").read_text().strip() == str(Path("scratch/home").resolve())
    time.sleep(0.1)
    with contextlib.suppress(psutil.NoSuchProcess):
        assert psutil.Process(int(Path("out/antmaze.log").read_text())).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_skipped_tests_never_count_as_passed(monkeypatch, device):
    succeeded, steps = check(monkeypatch, device, tests=f"echo '{ALL_SKIPPED}' > tests.xml")
    assert steps["tests"]["status"] == "skipped" and steps["tests"]["skipped"] == 1
    assert succeeded == (device == "cpu")


def test_carried_packages_come_first_and_outlast_a_childs_pythonpath():
    python, packages = wheels.layered_environment(Path("venv").resolve())
    Path(packages, "pluggy.py").write_text("carried = True")
    program = "import iniconfig, pluggy; assert pluggy.carried"
    subprocess.run([python, "-c", program], env={"PYTHONPATH": "elsewhere"}, check=True)


def test_wheels_over_the_limit_are_refused(monkeypatch):
    def pip(command):
        if "--dest" in command:
            Path(command[command.index("--dest") + 1], "large.whl").write_bytes(bytes(11))
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(subprocess, "run", pip)
    monkeypatch.setattr(wheels, "MOST_BYTES", 10)
    with pytest.raises(SystemExit, match="over the limit"):
        wheels.fetch(Path("wheels"))
    assert not Path("wheels").exists()


def test_every_wheel_is_pinned():
    pinned = {line.split("==")[0].lower() for line in (wheels.ROOT / "constraints.txt").read_text().split()}
    assert {*wheels.BINARY, *wheels.SOURCE_ONLY} <= pinned
