"""Runs commands against a deadline, away from the checkout and the user's home."""

import contextlib
import os
import signal
import site
import subprocess
import time
from pathlib import Path
from xml.etree import ElementTree

GRACE_SECONDS = 5  # for pytest to print its failures after an interrupt


def private_environment(scratch: Path) -> dict[str, str]:
    folders = (
        *("HOME", "TMPDIR", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MINARI_DATASETS_PATH", "O2O_CACHE_DIR"),
        *("PYTHONPYCACHEPREFIX", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"),
    )
    for name in folders:
        (scratch / name.lower()).mkdir()
    return {
        **os.environ,
        **{name: str(scratch / name.lower()) for name in folders},
        "PYTHONUSERBASE": site.getuserbase(),  # it would move with HOME
        "PYTHONUNBUFFERED": "1",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",  # whichever plugins the machine happens to have
        "MUJOCO_GL": "disable",
    }


def run_step(
    commands: list[list[str]], log: Path, deadline: float, folder: Path, environment: dict[str, str]
) -> str:
    """The status: passed, failed or timed out. `deadline` is a time on the monotonic clock."""
    with log.open("w") as output:
        for command in commands:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            try:
                if process.wait(deadline - time.monotonic()):
                    return "failed"
            except subprocess.TimeoutExpired:
                return "timed out"
            finally:
                _end_group(process)
    return "passed"


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """A worker left behind would hold the GPU and skew the next step's times."""
    for number in (signal.SIGINT, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(GRACE_SECONDS)


def count_tests(junit_file: Path) -> dict[str, int]:
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    for case in ElementTree.parse(junit_file).iterfind(".//testcase[@name]"):
        tags = {child.tag for child in case}
        counts["failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"] += 1
    return counts
