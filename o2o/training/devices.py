"""The machine's GPUs: one that PyTorch can't use, and which of several a job takes."""

import contextlib
import itertools
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import filelock
import torch

# The oldest driver for each major version of CUDA, and a build of PyTorch for it.
BUILDS = ((580, "CUDA 13 (cu130)"), (525, "CUDA 12 (cu126)"))
HIDING_ALL = ("", "-1", "NoDevFiles")  # the last is Slurm's
QUERY = ("nvidia-smi", "--query-gpu=driver_version,name", "--format=csv,noheader")


def describe_hardware(device: torch.device) -> str:
    """What a result's last bits depend on, which a GPU's number is not."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    return f"{torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)}"


def describe_device(device: torch.device) -> str:
    if device.type == "cuda" and device.index is None:
        device = torch.device("cuda", torch.cuda.current_device())
    return f"{device} ({describe_hardware(device)})"


def unusable_gpu() -> str | None:
    """The cause and the remedy, if there is a GPU that PyTorch doesn't find."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in HIDING_ALL
    if torch.cuda.is_available() or is_hidden or not shutil.which(QUERY[0]):
        return None
    answer = subprocess.run(QUERY, capture_output=True, text=True, check=False)
    driver, _, name = answer.stdout.partition("\n")[0].partition(", ")
    if answer.returncode or not driver.partition(".")[0].isdigit():
        return None  # the driver finds no GPU either
    build = next((build for oldest, build in BUILDS if int(driver.partition(".")[0]) >= oldest), None)
    remedy = (
        f"Install PyTorch's wheel for {build}" if build else f"Update the driver to {BUILDS[-1][0]} or later"
    )
    own = f"CUDA {torch.version.cuda}" if torch.version.cuda else "the CPU only"
    return (
        f"This machine has a GPU ({name}, driver {driver}) that PyTorch {torch.__version__}, "
        f"built for {own}, can't use. {remedy}, or pass device=cpu."
    )


@contextlib.contextmanager
def least_busy_gpu(sweep: Path) -> Iterator[None]:
    """For jobs that run side by side. Each holds the first free place, and places go round the GPUs."""
    with contextlib.ExitStack() as stack:
        if (count := torch.cuda.device_count()) > 1:
            for place in itertools.count():
                with contextlib.suppress(filelock.Timeout):
                    stack.enter_context(filelock.FileLock(sweep / f".gpu-place-{place}", timeout=0))
                    break
            stack.enter_context(torch.cuda.device(place % count))
        yield
