"""The CUDA paths. `make gpu` runs these with the benchmark and a short AntMaze run."""

import numpy as np
import pytest
import torch

import o2o
from o2o.replay import Replay, ReplayMode
from o2o.training.learner import Learner
from tests.support import ALGORITHMS, TINY, final_state, make_agent, make_batch, read_metrics, snapshot

pytestmark = pytest.mark.gpu
CUDA = torch.device("cuda")


def make_learner(*overrides, cuda_graph, rows=64, mode="append"):
    replay = Replay(dataset=make_batch(rows), online_capacity=4, device=CUDA)
    agent = make_agent(*overrides, device=CUDA)
    return Learner(agent=agent, replay=replay, mode=ReplayMode(mode=mode), seed=0, cuda_graph=cuda_graph)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("algo", ALGORITHMS)
def test_the_graph_equals_eager_updates(algo, precision):
    settings = (f"algo={algo}", f"algo.critic.precision={precision}", "algo.critic_updates=2")
    eager, graphed = (make_learner(*settings, cuda_graph=choice) for choice in (False, True))
    for _ in range(5):
        eager.step()
        graphed.step()
    torch.testing.assert_close(snapshot(graphed.agent), snapshot(eager.agent), atol=1e-4, rtol=1e-4)
    assert graphed.take_averages() == pytest.approx(eager.take_averages(), rel=1e-3, abs=1e-3)


def test_each_replay_draws_fresh_noise():
    learner = make_learner(cuda_graph=True, rows=1)
    start, entropies = snapshot(learner.agent), set()
    for _ in range(4):
        learner.agent.load_state_dict(start)
        learner.step()
        entropies.add(learner.take_averages()["actor/entropy"])
    assert len(entropies) == 4


def test_rows_added_after_capture_are_sampled():
    learner, targets = make_learner(cuda_graph=True, mode="online"), []
    for reward in (0.0, 100.0):
        learner.replay.add(np.zeros(3), np.zeros(2), np.zeros(3), reward, True)
        for _ in range(20):
            learner.step()
        targets.append(learner.take_averages()["critic/target"])
    assert targets == [0, pytest.approx(50, abs=10)]


@pytest.mark.parametrize("cuda_graph", [False, True])
def test_a_run_resumes(cuda_graph):
    settings = (*TINY, "device=cuda", f"cuda_graph={cuda_graph}")
    o2o.train(*settings, "run_dir=unbroken")
    o2o.train(*settings, "run_dir=run", "online.steps=33")
    o2o.train(*settings, "run_dir=run")
    torch.testing.assert_close(
        final_state("run")["agent"], final_state("unbroken")["agent"], atol=1e-4, rtol=1e-4
    )
    assert read_metrics("run")[-1] == pytest.approx(read_metrics("unbroken")[-1], rel=1e-3, abs=1e-3)


def test_compiled_losses_can_be_captured():
    summary = o2o.train(*TINY, "device=cuda", "cuda_graph=true", "compile=true")
    assert summary["device"].startswith("cuda")
