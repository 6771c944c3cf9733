"""The traced update. Inductor takes many seconds a graph, so most tests run the trace as it is."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch

import o2o
from o2o.errors import O2OError
from o2o.nets import kernels
from o2o.training import compiling, learner
from o2o.training.tracing import trace
from tests.support import (
    ALGORITHMS,
    CPU,
    TINY,
    final_state,
    make_agent,
    make_batch,
    read_metrics,
    refusal,
    same,
    snapshot,
)
from tests.test_gpu import VARIANTS, assert_equals_eager, variant_learner
from tests.test_kernels import pretend


@pytest.fixture
def traces(monkeypatch):
    made = []
    monkeypatch.setattr(compiling, "_inductor", lambda traced, on_cpu: made.append(traced) or traced.graph)
    return made


def trace_of(agent):
    batch = make_batch()
    return trace(lambda: list(agent.update([batch]).values()), agent)


@pytest.mark.parametrize(
    "variant", [*(name for name in ALGORITHMS if name not in ("cql", "calql")), *VARIANTS]
)
def test_the_trace_makes_the_eager_updates(variant, traces):
    assert_equals_eager(variant, CPU, compile=True)
    assert len(traces) == 1 + (variant in ("two graphs", "rlpd", "wsrl"))


def test_inductor_makes_the_eager_updates_and_resumes_exactly(monkeypatch):
    pretend(monkeypatch, outruns_mkl=torch.backends.mkldnn.is_available())
    monkeypatch.setattr(kernels, "LEAST_FOR_ONEDNN", 32 * 16 * 16)  # so that both libraries take part
    assert_equals_eager("penalty", CPU, compile=True)
    unbroken, resumed = (variant_learner("penalty", CPU, compile=True) for _ in range(2))
    unbroken.step()
    resumed.agent.load_state_dict(unbroken.agent.state_dict())
    resumed.restore(unbroken.state())
    for each in (unbroken, resumed) * 3:
        each.step()
    assert same(snapshot(resumed.agent), snapshot(unbroken.agent))
    assert resumed.take_averages() == unbroken.take_averages()


def test_jobs_that_differ_in_seed_rate_or_weight_have_one_graph():
    swept = ("algo.beta=7", "algo.critic.learning_rate=0.02", "algo.trusted_anchor_weight=3")
    assert trace_of(make_agent()).graph.code == trace_of(make_agent(*swept, seed=1)).graph.code


def test_dropout_draws_what_it_would_draw_eagerly(traces):
    states = []
    for compile in (False, True):
        each = variant_learner("sac", CPU, compile=compile)
        each.agent.actor.register_forward_pre_hook(lambda _, args: torch.dropout(args[0], 0.5, True))
        torch.manual_seed(0)
        for _ in range(3):
            each.step()
        states.append(snapshot(each.agent))
    torch.testing.assert_close(*states, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("deed", "cause"),
    [
        (lambda agent, x: x.sum().item(), r"test_compile.py, line \d+, reads a tensor's value"),
        (lambda agent, x: bool(agent.log_alpha > 0), "reads a tensor's value"),
        (lambda agent, x: x.tolist(), "copies a tensor to the host"),
        (lambda agent, x: np.asarray(x), "copies a tensor to the host"),
        (lambda agent, x: x[x > 0], "shape depends on values"),
        (lambda agent, x: x.nonzero(), "shape depends on values"),
        (lambda agent, x: torch.multinomial(x.abs(), 1, generator=agent.generator), "draws from a tensor's"),
        (lambda agent, x: random.random(), "Python's or NumPy's random"),
        (lambda agent, x: np.random.rand(), "Python's or NumPy's random"),
        (lambda agent, x: setattr(agent, "value_range", agent.value_range + 1), "replaces value_range"),
    ],
)
def test_what_a_graph_would_freeze_is_refused_by_name(deed, cause):
    agent, reward = make_agent(), make_batch().reward

    def update():
        deed(agent, reward)
        return [reward + 1]

    with pytest.raises(O2OError, match=cause):
        trace(update, agent)


def test_auto_compiles_at_the_same_update_however_the_run_is_cut(traces, monkeypatch):
    monkeypatch.setattr(learner, "UPDATES_BEFORE_COMPILING", 30)
    o2o.train(*TINY, "run_dir=unbroken")
    assert len(traces) == 1  # pretraining is too short
    for steps, count in ((20, 1), (45, 2), (60, 3)):
        o2o.train(*TINY, "run_dir=run", f"online.steps={steps}")
        assert len(traces) == count
    assert same(final_state("run"), final_state("unbroken"))
    assert read_metrics("run") == read_metrics("unbroken")


def test_without_a_compiler_auto_goes_on_eagerly_and_true_is_refused(monkeypatch, capsys):
    def missing(traced, on_cpu):
        raise RuntimeError("No working C++ compiler found\nand many more lines")

    monkeypatch.setattr(compiling, "_inductor", missing)
    monkeypatch.setattr(learner, "UPDATES_BEFORE_COMPILING", 2)
    assert_equals_eager("iql", CPU, compile="auto")
    assert capsys.readouterr().err.count("going on with eager updates") == 1
    with pytest.raises(O2OError, match=r"compiled \(No working C\+\+ compiler found\)"):
        variant_learner("iql", CPU, compile=True).step()


def test_a_users_agent_is_traced_only_if_asked_and_then_before_any_training(monkeypatch, traces):
    monkeypatch.setattr(learner, "UPDATES_BEFORE_COMPILING", 30)
    Path("peeking.py").write_text(
        "from o2o.agents.calql import CalQL\n"
        "class Peeking(CalQL):\n"
        "    def update_actor(self, batch):\n"
        "        batch.reward.sum().item()\n"
        "        return super().update_actor(batch)\n"
    )
    own = (*TINY, "algo=calql", "algo.online._target_=peeking.Peeking", "run_dir=run")
    assert "peeking.py, line 4, reads" in refusal("train", *own, "compile=true")
    assert not Path("run/checkpoints").exists()
    o2o.train(*own)
    assert not traces
