"""As much of the GPU's equality tests as a CPU can check: that they run, and reach the paths they name."""

import pytest
import torch

from o2o.agents.optimizer import Adam
from o2o.training.capture import WARM_UP_UPDATES
from o2o.training.tracing import undone
from tests.recorder import Recorder
from tests.support import CPU
from tests.test_gpu import VARIANTS, assert_equals_eager, assert_losses_equal_the_cpus, variant_learner


@pytest.fixture
def graphs(monkeypatch):
    """In place of CUDA's capture: each replay must run the operations of the first, on the same numbers."""
    traces = []

    def captured(update, agent):
        with undone(agent):
            for _ in range(WARM_UP_UPDATES):
                update()
        traces.append(own := [])

        def replay():
            with Recorder() as recorder:
                outputs = update()
            own.append(recorder.operations)
            assert not recorder.host_reads() and own[0] == own[-1]
            return outputs

        return replay

    monkeypatch.setattr("o2o.training.learner.captured", captured)
    return traces


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_could_be_captured(variant, graphs, monkeypatch):
    assert_equals_eager(variant, CPU, cuda_graph=True)
    assert list(map(len, graphs)) == ([4, 3] if variant == "two graphs" else [7])
    assert_losses_equal_the_cpus(variant, CPU, monkeypatch)


def test_the_variants_reach_the_penalty_and_chunks():
    assert variant_learner("penalty", CPU).agent.penalty.weight > 0
    assert variant_learner("chunks", CPU).agent.problem.action_size == 6


def test_a_rate_that_the_graph_froze_would_be_noticed(graphs, monkeypatch):
    step, rates = Adam._step, {}

    def frozen(optimizer, gradients, rate):
        if torch.is_tensor(rate) and next(iter(rates), optimizer) is optimizer:  # in one of the two agents
            rate = rates.setdefault(optimizer, rate)
        step(optimizer, gradients, rate)

    monkeypatch.setattr(Adam, "_step", frozen)
    with pytest.raises(AssertionError, match="actor"):
        assert_equals_eager("tensor rate", CPU, cuda_graph=True)
