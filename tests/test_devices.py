"""Choosing a GPU, against stand-ins for the driver's tool and for PyTorch's view of it."""

import contextlib
import os
import shutil
from pathlib import Path

import pytest
import torch

import o2o
from o2o.training.devices import describe_device, describe_hardware, least_busy_gpu
from tests.support import TINY, refusal


@pytest.fixture
def driver(monkeypatch):
    def answering(line, code=0):
        tool = Path("nvidia-smi")
        tool.write_text(f"#!/bin/sh\necho '{line}'\nexit {code}\n")
        tool.chmod(0o755)

    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    return answering


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize(
    ("version", "remedy"), [("580.65.06", "cu130"), ("550.54", "cu126"), ("470.2", "driver to 525")]
)
def test_a_gpu_that_torch_cannot_use_is_refused_with_its_driver_and_wheel(driver, device, version, remedy):
    driver(f"{version}, NVIDIA A100")
    message = refusal("train", *TINY, f"device={device}", "run_dir=run")
    assert f"NVIDIA A100, driver {version}" in message and remedy in message and "device=cpu" in message
    assert not Path("run").exists()


@pytest.mark.parametrize("cause", ["asked for", "hidden", "no GPU", "begun there"])
def test_the_cpu_is_taken_where_that_is_meant(driver, monkeypatch, finished_run, cause):
    driver(*(("No devices were found", 6) if cause == "no GPU" else ("550.54, NVIDIA A100",)))
    if cause == "hidden":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    if cause == "begun there":
        shutil.copytree(finished_run, "run")
    device = "cpu" if cause == "asked for" else "auto"
    assert o2o.train(*TINY, f"device={device}", "run_dir=run")["device"].startswith("cpu")


def test_jobs_side_by_side_take_the_gpus_in_turn_and_a_freed_one_first(monkeypatch):
    taken = []
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "device", lambda index: contextlib.nullcontext(taken.append(index)))
    with least_busy_gpu(Path()):
        with least_busy_gpu(Path()), least_busy_gpu(Path()):
            pass
        with least_busy_gpu(Path()):
            pass
    assert taken == [0, 1, 0, 1]


def test_gpus_of_one_kind_share_a_pretraining_but_are_told_apart_in_the_summary(monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "H100")
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    assert describe_hardware(torch.device("cuda:0")) == describe_hardware(torch.device("cuda:1")) == "H100"
    assert describe_device(torch.device("cuda")) == "cuda:3 (H100)"
