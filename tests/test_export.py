"""Exported policies, in a Python that can't import o2o."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import o2o
from tests.recordings import save_pendulum
from tests.support import ROOT, SHORT, TINY, refusal, run_command

ELSEWHERE = """
import sys
sys.modules["o2o"] = None
import numpy as np, onnxruntime, torch
for run in sys.argv[1:]:
    flat = np.load(f"{run}/flat.npy")
    onnx = onnxruntime.InferenceSession(f"{run}/policy.onnx").run(["action"], {"observation": flat})[0]
    np.save(f"{run}/actions.npy", [onnx, torch.export.load(f"{run}/policy.pt2").module()(torch.tensor(flat))])
"""
GAIT = ("algo.gait.steps=5", "algo.gait.horizon=3", "offline.n_step=3", "replay.n_step=3", "algo=iql")
OWN = ("algo=calql", *(f"algo.{phase}._target_=tests.own_actors.Layered" for phase in ("offline", "online")))


def test_each_kind_of_policy_acts_as_it_did():
    runs = {"bounds": (*save_pendulum(), *SHORT), "gait": (*TINY, *GAIT), "own": (*TINY, *OWN)}
    for run, settings in runs.items():
        o2o.train(*settings, "online.steps=10", f"run_dir={run}")
        for path in o2o.export(run):
            assert str(ROOT).encode() not in path.read_bytes()
        parts = json.loads(Path(run, "policy.json").read_text())["observation"]
        size = sum(np.prod(part["shape"]) for part in parts)
        np.save(f"{run}/flat.npy", np.random.default_rng(1).standard_normal((5, size), np.float32))
    code, output = run_command(*runs, python=("-c", ELSEWHERE))
    assert code == 0, output
    for run in runs:
        policy = o2o.load_policy(run)
        expected = policy.task.action.from_unit(policy.unit_action(np.load(f"{run}/flat.npy")))
        assert np.ptp(expected) > 1e-3
        assert np.load(f"{run}/actions.npy") == pytest.approx(np.stack([expected] * 2), abs=1e-5)


@pytest.mark.parametrize(
    ("option", "cause"), [("checkpoint=best", "latest"), ("chekpoint=latest", "checkpoint")]
)
def test_a_bad_option_is_refused(finished_run, option, cause):
    shutil.copytree(finished_run, "run")
    assert cause in refusal("export", "run", option)
