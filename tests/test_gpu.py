"""The CUDA paths. `make gpu` runs these with the benchmark and a short AntMaze run."""

from pathlib import Path

import numpy as np
import pytest
import torch

import o2o
from o2o.replay import Replay
from o2o.training.learner import Learner
from tests.support import (
    ALGORITHMS,
    CPU,
    TINY,
    TINY_ONLINE,
    drawing,
    final_state,
    make_agent,
    make_replay,
    make_rows,
    read_metrics,
    run_command,
    snapshot,
)

pytestmark = pytest.mark.gpu
CUDA = torch.device("cuda")
PUBLISHED = ("task=antmaze-umaze", "preset=paper")
# By name: the phase and the overrides. The point's variants leave these paths out.
VARIANTS = {
    "penalty": ("online", "algo=o2o", *PUBLISHED, "algo.critic.members=2"),
    "chunks": ("online", "algo=fql", *PUBLISHED, "algo.chunk=3"),
    "imitation": ("online", "algo=o2o", *PUBLISHED, "algo.imitation.weight=1", "algo.imitation.decay=4"),
    "joints": ("online", "task=antmaze-umaze-v2", "preset=cpu"),
    "tensor rate": ("offline", "algo=iql", *PUBLISHED, "offline.steps=8"),
    "two graphs": ("online", "algo=rebrac", *PUBLISHED, "algo.online.penalty_halving_updates=4"),
}


def make_learner(*overrides, cuda_graph, rows=64, mode="append"):
    replay = make_replay(rows, online_capacity=4, device=CUDA)
    agent = make_agent(*overrides, device=CUDA)
    return Learner(agent=agent, replay=replay, drawing=drawing(mode), seed=0, cuda_graph=cuda_graph)


@pytest.mark.parametrize("precision", ["float32", "tf32", "bfloat16"])
@pytest.mark.parametrize("algo", ALGORITHMS)
def test_the_graph_equals_eager_updates(algo, precision):
    settings = (f"algo={algo}", f"algo.critic.precision={precision}", "algo.critic_updates=2")
    eager, graphed = (make_learner(*settings, cuda_graph=choice) for choice in (False, True))
    for _ in range(5):
        eager.step()
        graphed.step()
    torch.testing.assert_close(snapshot(graphed.agent), snapshot(eager.agent), atol=1e-4, rtol=1e-4)
    assert graphed.take_averages() == pytest.approx(eager.take_averages(), rel=1e-3, abs=1e-3)


def variant_learner(variant, device, **mode):
    """On episodes of four steps, so that some chunks are whole and some are cut short."""
    phase, *overrides = VARIANTS.get(variant, ("online", f"algo={variant}"))
    episodes = torch.arange(64) // 4
    replay = Replay(dataset=make_rows(64), episodes=episodes, online_capacity=0, envs=1, device=device)
    agent = make_agent(*overrides, phase=phase, device=device)
    return Learner(agent=agent, replay=replay, drawing=drawing(), seed=0, **mode)


def assert_equals_eager(variant, device, **mode):
    """In what each tensor moved by, since a step at the published rates is below any tolerance on weights."""
    eager, graphed = variant_learner(variant, device), variant_learner(variant, device, **mode)
    start = snapshot(eager.agent)
    for _ in range(7):
        eager.step()
        graphed.step()
    for name, expected in snapshot(eager.agent).items():
        error, moved = (
            (expected - other[name]).float().norm() for other in (graphed.agent.state_dict(), start)
        )
        assert error <= 0.02 * moved, name
    assert graphed.take_averages() == pytest.approx(eager.take_averages(), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("compile", [False, pytest.param(True, id="compiled")])
def test_the_graph_equals_eager_updates_of_the_published_variants(variant, compile):
    assert_equals_eager(variant, CUDA, cuda_graph=True, compile=compile)


def test_a_captured_n_step_target_reaches_rows_added_since():
    replay = make_replay(4, online_capacity=2, device=CUDA)
    mode, agent = drawing("online", n_step=2), make_agent("algo.gamma=0.5", device=CUDA)
    learner = Learner(agent=agent, replay=replay, drawing=mode, seed=0, cuda_graph=True)
    replay.add(np.zeros(3), np.zeros(2), np.ones(3), 50.0, False, 0)
    learner.step()
    learner.take_averages()
    replay.add(np.ones(3), np.zeros(2), np.zeros(3), 100.0, True, 0)
    learner.step()
    assert learner.take_averages()["critic/target"] == 100  # 50 + 0.5 × 100, or 100 alone


def test_neither_an_update_nor_a_new_row_waits_for_the_gpu():
    learner = make_learner("algo.penalty.stride=4", cuda_graph=False)
    learner.step()
    torch.cuda.set_sync_debug_mode("error")
    try:
        learner.replay.add(np.zeros(3), np.zeros(2), np.zeros(3), 7.0, False, 0)
        learner.step()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert learner.replay.newest_of(0, 1).reward.item() == 7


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
        learner.replay.add(np.zeros(3), np.zeros(2), np.zeros(3), reward, True, int(reward))
        for _ in range(20):
            learner.step()
        targets.append(learner.take_averages()["critic/target"])
    assert targets == [0, pytest.approx(50, abs=10)]


@pytest.mark.parametrize(
    "mode",
    ["cuda_graph=false", "cuda_graph=true", pytest.param("cuda_graph=true compile=true", id="compiled")],
)
def test_a_run_resumes(mode):
    settings = (*TINY, "device=cuda", *mode.split(), "online.envs=2", "replay.n_step=2")
    o2o.train(*settings, "run_dir=unbroken")
    o2o.train(*settings, "run_dir=run", "online.steps=33")
    o2o.train(*settings, "run_dir=run")
    torch.testing.assert_close(
        final_state("run")["agent"], final_state("unbroken")["agent"], atol=1e-4, rtol=1e-4
    )
    assert read_metrics("run")[-1] == pytest.approx(read_metrics("unbroken")[-1], rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("variant", [*ALGORITHMS, *VARIANTS])
def test_the_losses_and_gradients_equal_the_cpus(variant, monkeypatch):
    assert_losses_equal_the_cpus(variant, CUDA, monkeypatch)


def assert_losses_equal_the_cpus(variant, device, monkeypatch):
    """The two devices draw different noise, so here both take the CPU's."""
    phase, *overrides = VARIANTS.get(variant, ("online", f"algo={variant}"))

    def on_cpu(draw):
        return lambda *shape, generator, device: draw(*shape, generator=noise).to(device)

    def uniform_(tensor, low, high, generator):
        return tensor.copy_(low + (high - low) * rand(tensor.shape, generator=noise))

    agents = [make_agent(*overrides, phase=phase, device=each) for each in (CPU, device)]
    replay = Replay(
        dataset=make_rows(), episodes=torch.arange(32) // 4, online_capacity=0, envs=1, device=CPU
    )
    chunk = agents[0].view.chunk
    batch = replay.gather(torch.arange(32), 0.99, chunk, chunk > 1, next_action=True)
    noise, rand, results = torch.Generator(), torch.rand, []
    monkeypatch.setattr(torch, "rand", on_cpu(torch.rand))
    monkeypatch.setattr(torch, "randn", on_cpu(torch.randn))
    monkeypatch.setattr(torch, "randint", on_cpu(torch.randint))
    monkeypatch.setattr(torch.Tensor, "uniform_", uniform_)
    for agent in agents:
        noise.manual_seed(0)
        moved = batch._make(part.to(agent.device) if torch.is_tensor(part) else part for part in batch)
        moved = agent.as_seen(moved)
        results.append([])
        for loss, network in ((agent.critic_loss, agent.critic), (agent.actor_loss, agent.actor)):
            value = loss(moved)[0]
            results[-1] += [value, *torch.autograd.grad(value, list(network.parameters()))]
    torch.testing.assert_close(*results, check_device=False, rtol=1e-3, atol=1e-3)


def test_the_default_device_is_cuda_and_its_pretraining_serves_the_cpu():
    on_cuda = o2o.train(*TINY, "device=auto", "run_dir=gpu")
    assert on_cuda["device"].startswith("cuda")
    o2o.train(*TINY_ONLINE, "init_from=gpu", "run_dir=cpu")
    reference = [final_state(run)["agent"]["reference.weight0"].cpu() for run in ("gpu", "cpu")]
    assert torch.equal(*reference)


def test_an_update_that_reads_on_the_host_is_refused_in_one_line():
    Path("reading.py").write_text(
        "from o2o.agents.calql import CalQL\n"
        "class Reading(CalQL):\n"
        "    def update_actor(self, batch):\n"
        "        batch.reward.sum().item()\n"
        "        return super().update_actor(batch)\n"
    )
    # In a process of its own, since a failed capture leaves CUDA unusable.
    settings = ("device=cuda", "cuda_graph=true", "algo.offline._target_=reading.Reading")
    code, output = run_command("train", *TINY, *settings)
    assert code == 1 and "cuda_graph=false" in output.splitlines()[-1] and "Traceback" not in output
