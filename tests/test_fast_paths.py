"""What can be checked of the fast paths without a GPU."""

import contextlib
from unittest import mock

import numpy as np
import pytest
import torch

from o2o.common.nested import flatten
from o2o.nets.policy import Sampled
from o2o.replay import Replay
from o2o.schema import RewardTransform
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.task import Task, TaskEnv
from o2o.training.collector import Collector
from o2o.training.learner import Learner
from scripts.timing import sizes
from scripts.timing.contender import Contender
from tests.recorder import Recorder
from tests.support import (
    PLAIN_CHECK,
    drawing,
    make_agent,
    make_batch,
    make_replay,
    make_rows,
    run_command,
    same,
    set_constant,
    settings_for,
    snapshot,
)


def make_learner(cuda_graph):
    return Learner(
        agent=make_agent(), replay=make_replay(64), drawing=drawing(), seed=0, cuda_graph=cuda_graph
    )


@pytest.mark.parametrize("chunk", [False, True])
def test_windows_are_gathered_by_the_same_operations_as_the_buffer_grows(chunk):
    replay, traces, indices = make_replay(8, online_capacity=2), [], torch.tensor([0, 8])
    for reward in (0.0, 1.0):
        replay.add(np.zeros(3), np.zeros(2), np.zeros(3), reward, False, 0)
        with Recorder() as recorder:
            replay.gather(indices, 0.5, 3, chunk)
        assert not recorder.host_reads()
        traces.append(recorder.operations)
    assert traces[0] == traces[1]


@pytest.fixture
def recording_stand_in(monkeypatch):
    """Stands in for CUDA's graph: recording executes nothing, and a replay executes the update once."""
    for name in ("Stream", "current_stream", "stream"):
        monkeypatch.setattr(torch.cuda, name, mock.MagicMock())
    update, graph, recording = Learner._update, mock.Mock(), []

    def record_or_update(learner, indices):
        if not recording:
            return update(learner, indices)
        output = torch.zeros(len(learner._names))
        graph.replay = lambda: output.copy_(*update(learner, indices))
        return [output]

    @contextlib.contextmanager
    def record(*_, **__):
        recording.append(True)
        yield
        recording.clear()

    monkeypatch.setattr(Learner, "_update", record_or_update)
    monkeypatch.setattr(torch.cuda, "graph", record)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", lambda: graph)
    return graph


@pytest.mark.parametrize("resumed", [False, True])
def test_the_warm_up_for_capture_leaves_no_trace(recording_stand_in, resumed):
    eager, graphed = make_learner(False), make_learner(True)
    if resumed:
        eager.step()
        graphed.agent.load_state_dict(eager.agent.state_dict())
        graphed.restore(eager.state())
    for _ in range(2):
        eager.step()
        graphed.step()
    assert same(snapshot(graphed.agent), snapshot(eager.agent))
    assert graphed.take_averages() == eager.take_averages()
    recording_stand_in.register_generator_state.assert_called_once_with(graphed.agent.generator)


@pytest.mark.parametrize("layer_norm", [False, True])
def test_bfloat16_layers_still_give_finely_spaced_float32_values(layer_norm):
    settings = ("algo.critic.output_scale=null", f"algo.critic.layer_norm={layer_norm}")
    exact, half = (make_agent(*settings, f"algo.critic.precision={name}") for name in ("float32", "bfloat16"))
    batch = make_batch()
    with torch.no_grad():
        for agent in (exact, half):
            agent.critic.weights[-1].mul_(100)
            agent.critic.biases[-1].fill_(-301)
    q, expected = (agent.critic.values(batch.observation, batch.action) for agent in (half, exact))
    assert q.dtype == torch.float32
    assert 0 < (q - expected).abs().max() < 0.1
    assert all(value.dtype == torch.float32 and value.isfinite() for value in half.update([batch]).values())


def test_a_stride_penalises_its_own_rows_and_no_others():
    agent, batch = make_agent("algo=calql", "algo.penalty.stride=4"), make_batch(30)
    rows, at_next = agent.penalty_stride.rows(30), agent.sample_actions(batch.next_observation)
    candidates = agent.candidates(batch, at_next, rows)
    assert torch.equal(candidates.floor[-1], batch.return_to_go[rows])
    assert torch.equal(candidates.actions[-1], at_next.actions[-1, rows])

    agent.penalty_stride.rows = lambda size: rows
    batch = batch._replace(return_to_go=torch.full((30,), -torch.inf))
    batch.observation.requires_grad_()
    q, penalty, _ = agent.values_and_penalty(batch, at_next)
    torch.testing.assert_close(q[0], agent.critic.values(batch.observation, batch.action))
    (gradient,) = torch.autograd.grad(penalty, batch.observation)
    assert gradient.any(1).nonzero().flatten().tolist() == sorted(rows.tolist())


@pytest.mark.parametrize(("size", "stride", "count"), [(8, 4, 2), (10, 4, 3), (3, 8, 1)])
def test_every_row_is_as_likely_to_be_penalised_whatever_the_stride_divides(size, stride, count):
    agent = make_agent("algo=calql", f"algo.penalty.stride={stride}")
    draws = torch.stack([agent.penalty_stride.rows(size) for _ in range(3000)])
    assert draws.shape[1] == count and (draws.sort().values.diff() > 0).all()
    assert (draws.flatten().bincount() / 3000).tolist() == pytest.approx([count / size] * size, abs=0.03)


def test_a_strided_backup_adds_the_best_actions_gain_for_the_rows_that_it_skips():
    agent, batch = make_agent("algo=calql", "algo.backup.stride=2"), make_batch(4, gamma=0.5)
    agent.next_values = lambda batch, actions: (actions[None, :, :, 0], {})
    agent.backup_stride.rows = lambda size: torch.tensor([1, 3])
    values = torch.tensor([[2.0, 2, 4, 8], [6, 8, 10, 0]])
    targets, _ = agent.backup_stride.best(
        agent.targets, batch, Sampled(values.unsqueeze(-1), torch.zeros(2, 4))
    )
    assert targets.value.tolist() == [[-5 + 1, -5 + (2 + 2 * 6) / 2, -5 + 2, -5 + 4]]
    assert targets.exact.tolist() == [[-5 + 4, -5 + 4]]


@pytest.mark.parametrize("algo", ["calql", "o2o", "disc_golf"])
def test_a_strided_backup_keeps_every_rows_target_in_expectation(algo):
    full, strided = (make_agent(f"algo={algo}", f"algo.backup.stride={stride}") for stride in (1, 4))
    batch = make_batch(10)
    at_next = full.sample_actions(batch.next_observation)
    exact, draws = full.targets(batch, at_next)[0].amax(1).double(), []
    for start in range(10):
        strided.backup_stride.rows = lambda size, start=start: (start + torch.arange(0, size, 4)) % size
        draws.append(strided.backup_stride.best(strided.targets, batch, at_next)[0].value.double())
    torch.testing.assert_close(torch.stack(draws).mean(0), exact, rtol=0, atol=1e-4)
    assert (draws[0] - exact).abs().max() > 1e-2


def test_the_logged_error_has_none_of_a_strided_backups_noise():
    agent = make_agent("algo=calql", "algo.backup.stride=4", "algo.sampled_actions=2")
    set_constant(agent.critic, [0.0] * 5)
    agent.next_values = lambda batch, actions: (
        torch.arange(len(actions)).view(1, -1, 1) + 0 * batch.reward,
        {},
    )
    metrics = agent.critic_loss(make_batch(gamma=1.0))[1]
    assert (metrics["critic/target"], metrics["critic/td_loss"]) == (-4, 16)


def test_collecting_reads_nothing_back_from_the_device_and_queues_its_writes(monkeypatch):
    """The meta device holds no values, so any read from it fails."""
    rows, meta, blocking, to = make_rows(1, action_size=1), torch.device("meta"), [], torch.Tensor.to
    replay = Replay(dataset=rows, episodes=torch.zeros(1), online_capacity=6, envs=1, device=meta)
    monkeypatch.setattr(
        torch.Tensor,
        "to",
        lambda *given, non_blocking=False: blocking.append(not non_blocking) or to(*given),
    )
    task = Task.probe(EnvRecipe(id="Pendulum-v1", max_episode_steps=3), RewardTransform(scale=1, shift=0))
    with contextlib.closing(TaskEnv(task)) as env:
        collector = Collector(envs=[env], replay=replay, gamma=0.9, seed=0)
        for _ in range(6):
            collector.store(collector.step())
    assert collector.take_metrics()["train/episodes"] == 2
    assert blocking == [False] * (6 + 2)  # each step's row, and each episode's returns


def test_zero_beta_skips_the_reference_and_changes_nothing():
    skipping, asking = (make_agent(*PLAIN_CHECK, f"algo.beta={beta}") for beta in (0, 1e-30))
    skipping.reference.score = None
    for seed in range(3):
        assert same(skipping.update([make_batch(seed=seed)]), asking.update([make_batch(seed=seed)]))


def test_the_benchmark_times_the_published_settings():
    ours = flatten(settings_for("task=antmaze-umaze")["algo"])
    assert flatten(sizes.PAPER).items() <= ours.items()


def test_the_other_implementations_need_only_torch_and_numpy():
    program = "import sys, o2o.training.allocator, scripts.timing.plain; print(*sys.modules)"
    code, output = run_command(python=("-c", program))
    assert code == 0
    assert not {"hydra", "pydantic", "gymnasium", "minari", "scipy", "joblib", "h5py"} & set(output.split())


def test_a_contender_reports_its_arithmetic_time_and_memory():
    contender = Contender("matmul", "cpu", rows=8, width=4)
    contender.wait_until_ready()
    contender.measure(seconds=0)
    contender.close()
    assert contender.flops == 2 * 8 * 4 * 4
    assert len(contender.samples) == 1 and contender.peak_bytes > 0
