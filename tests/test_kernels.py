"""The kernels and the precision that each processor gets."""

from pathlib import Path

import pytest
import torch

import o2o
from o2o.nets import kernels
from o2o.nets.kernels import Processor
from scripts import precision_error
from tests.recorder import Recorder
from tests.support import ALGORITHMS, TINY, make_agent, make_batch

PAPER = "task=antmaze-umaze-v2"
WIDE = "algo.critic.hidden=[256,256]"
needs_onednn = pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")


def pretend(monkeypatch, outruns_mkl=False, has_bfloat16=False):
    monkeypatch.setattr(kernels, "LEAST_FOR_ONEDNN", 1)
    monkeypatch.setattr(kernels, "processor", lambda: Processor("made up", outruns_mkl, has_bfloat16))


def onednn_calls(recorder):
    return sum("mkldnn" in name for name, _ in recorder.operations)


def losses_and_gradients(agent):
    found, batch = [], agent.as_seen(make_batch())
    with Recorder() as recorder:
        for loss, network in ((agent.critic_loss, agent.critic), (agent.actor_loss, agent.actor)):
            found.append(value := loss(batch)[0])
            found += torch.autograd.grad(value, list(network.parameters()))
    return found, onednn_calls(recorder)


@pytest.mark.parametrize(
    ("name", "instructions", "features", "expected"),
    [
        ("AMD EPYC", "AVX2", {}, (False, False)),
        ("AMD EPYC 9R45", "AVX512", {"avx512_bf16": True}, (True, True)),
        ("Intel Xeon Gold 6248", "AVX512", {}, (False, False)),
        ("Intel Xeon Platinum 8488C", "AVX512", {"avx512_bf16": True}, (False, True)),
        ("Apple M2", "DEFAULT", {"bf16": True}, (False, False)),
    ],
)
@needs_onednn
def test_what_each_processor_is_taken_for(monkeypatch, name, instructions, features, expected):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"cpu_name": name} | features)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instructions)
    assert kernels.processor.__wrapped__()[1:] == expected


@needs_onednn
@pytest.mark.parametrize("algo", ALGORITHMS)
def test_onednn_gives_the_same_losses_and_gradients(monkeypatch, algo):
    pretend(monkeypatch)
    expected, none = losses_and_gradients(make_agent(PAPER, f"algo={algo}"))
    pretend(monkeypatch, outruns_mkl=True)
    found, calls = losses_and_gradients(make_agent(PAPER, f"algo={algo}"))
    assert calls > none == 0
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


@needs_onednn
def test_a_gradient_through_a_layer_skips_that_of_its_weights(monkeypatch):
    pretend(monkeypatch, outruns_mkl=True)
    x, weight, bias = (torch.randn(shape, requires_grad=True) for shape in ((4, 3), (3, 2), (2,)))
    for wanted, products in (([x], 1), ([x, weight, bias], 2)):
        total = kernels.layer(x, weight, bias, relu=True).sum()
        with Recorder() as recorder:
            torch.autograd.grad(total, wanted)
        assert onednn_calls(recorder) == products


@pytest.mark.skipif(not kernels.processor().has_bfloat16, reason="needs a processor with bfloat16")
def test_the_fused_bfloat16_layer_equals_the_plain_one():
    x, weight, bias = (torch.randn(shape).bfloat16() for shape in ((256, 256), (256, 256), (256,)))
    with torch.no_grad():
        torch.testing.assert_close(kernels.layer(x, weight, bias, True), torch.addmm(bias, x, weight).relu())


@pytest.mark.skipif(not kernels.processor().has_bfloat16, reason="needs a processor with bfloat16")
def test_the_fused_bfloat16_layers_give_the_plain_ones_losses_and_gradients(monkeypatch):
    settings = (PAPER, "algo=calql", "algo.critic.precision=bfloat16")
    pretend(monkeypatch)
    expected, none = losses_and_gradients(make_agent(*settings))
    pretend(monkeypatch, has_bfloat16=True)
    found, calls = losses_and_gradients(make_agent(*settings))
    assert calls > none == 0
    assert all(
        (ours - plain).norm() <= 0.02 * plain.norm() for ours, plain in zip(found, expected, strict=True)
    )


def test_a_bfloat16_critic_tells_apart_positions_that_bfloat16_cannot():
    critic = make_agent(PAPER, "algo.critic.precision=bfloat16", "algo.critic.hidden=[1]").critic
    with torch.no_grad():
        for weight in critic.weights:
            weight.fill_(1)
        critic.biases[0].fill_(-32)
    places = torch.tensor([[32.0625, 0, 0], [32.03125, 0, 0]])  # both round to 32
    assert critic.values(places, torch.zeros(2, 2))[0].tolist() == [0.0625, 0.03125]


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_bfloat16_is_the_default_only_where_it_was_measured(monkeypatch, algo):
    pretend(monkeypatch, has_bfloat16=True)
    expected = "bfloat16" if algo in ("o2o", "calql", "cql") else "float32"
    assert make_agent(PAPER, f"algo={algo}", WIDE).precision == expected
    assert make_agent(PAPER, f"algo={algo}", WIDE, "algo.critic.precision=auto").precision == expected
    assert make_agent(PAPER, f"algo={algo}").precision == "float32"  # narrow layers
    pretend(monkeypatch)
    assert make_agent(PAPER, f"algo={algo}", WIDE).precision == "float32"


def test_the_summary_and_the_report_say_what_auto_came_to_and_the_error_is_measured():
    summary = o2o.train(*TINY, "algo.critic.precision=auto", "online.steps=0", "run_dir=run")
    assert summary["derived"] == {"critic.precision": "float32"}
    assert "critic.precision=auto came to float32" in " ".join(o2o.read_report("run").tables["results"].notes)
    shares = precision_error.errors(precision_error.learners(Path("run"), "online", []), 4)
    assert 0 < shares["critic"] < 0.1 and shares["actor"] == 0
