import pytest
import torch
from torch import distributions

from o2o.nets import ensemble as ensemble_module
from o2o.nets.ensemble import Ensemble
from o2o.nets.policy import SquashedGaussian


def make_ensemble(members=3, layer_norm=False, outputs=1):
    generator = torch.Generator().manual_seed(0)
    return Ensemble(
        observation_size=4,
        action_size=2,
        members=members,
        hidden=[8, 8],
        layer_norm=layer_norm,
        outputs=outputs,
        generator=generator,
    )


def scrambled(ensemble):
    torch.manual_seed(0)
    for parameter in ensemble.parameters():
        parameter.data.normal_()
    return ensemble, torch.randn(7, 4), torch.randn(5, 7, 2)


def one_member(ensemble, member, observation, action):
    x = torch.cat([observation, action], -1)
    for layer in range(2):
        x = x @ ensemble.weights[layer][member] + ensemble.biases[layer][member]
        if ensemble.norm_gains:
            gain, bias = ensemble.norm_gains[layer][member, 0], ensemble.norm_biases[layer][member, 0]
            x = torch.nn.functional.layer_norm(x, (8,), gain, bias)
        x = x.relu()
    return x @ ensemble.weights[2][member] + ensemble.biases[2][member]


@pytest.mark.parametrize("members", [2, 5, 50])
@pytest.mark.parametrize("layer_norm", [False, True])
def test_the_batched_pass_equals_separate_networks(members, layer_norm):
    ensemble, observation, actions = scrambled(make_ensemble(members, layer_norm, outputs=2))
    q = ensemble(observation, actions)
    assert q.shape == (2, members, 5, 7)
    for member in range(members):
        expected = one_member(ensemble, member, observation, actions[3])
        torch.testing.assert_close(q[:, member, 3], expected.T, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("block_floats", [64, 1 << 20])
@pytest.mark.parametrize("layer_norm", [False, True])
def test_scoring_equals_the_forward_pass_in_blocks_of_any_size(monkeypatch, block_floats, layer_norm):
    monkeypatch.setattr(ensemble_module, "CPU_BLOCK_FLOATS", block_floats)
    ensemble, observation, actions = scrambled(make_ensemble(layer_norm=layer_norm, outputs=2))
    expected = ensemble(observation, actions)
    torch.testing.assert_close(ensemble.score(observation, actions), expected, atol=1e-4, rtol=1e-4)


def test_blocks_give_the_same_gradient(monkeypatch):
    monkeypatch.setattr(ensemble_module, "CPU_BLOCK_FLOATS", 64)
    ensemble, observation, actions = scrambled(make_ensemble())
    batched, blocked = (
        torch.autograd.grad(run(observation, actions).sum(), list(ensemble.parameters()))
        for run in (ensemble, ensemble.in_blocks)
    )
    torch.testing.assert_close(blocked, batched, atol=1e-3, rtol=1e-4)


def test_members_share_nothing():
    ensemble, observation, actions = scrambled(make_ensemble())
    ensemble(observation, actions)[0, 1].sum().backward()
    for parameter in ensemble.parameters():
        assert parameter.grad[1].any()
        assert not parameter.grad[[0, 2]].any()


def test_each_member_starts_from_its_own_orthogonal_weights():
    ensemble = make_ensemble()
    for weight in ensemble.weights[1]:
        torch.testing.assert_close(weight.T @ weight, 2 * torch.eye(8))
    assert ensemble.weights[2].norm(dim=1).flatten().tolist() == pytest.approx([0.01] * 3)
    assert not torch.equal(ensemble.weights[1][0], ensemble.weights[1][1])


def test_log_density_agrees_with_torch_distributions():
    mean, log_std = torch.tensor([[0.3, -1.0]]), torch.tensor([[-1.0, -0.5]])
    actions, log_density = SquashedGaussian(mean, log_std).sample(50, torch.Generator().manual_seed(0))
    normal = distributions.Normal(mean, log_std.exp())
    expected = distributions.TransformedDistribution(normal, distributions.TanhTransform()).log_prob(actions)
    torch.testing.assert_close(log_density, expected.sum(-1), atol=1e-3, rtol=1e-3)


def test_log_density_is_finite_where_tanh_saturates():
    policy = SquashedGaussian(torch.tensor([[40.0, -40.0]]), torch.zeros(1, 2))
    assert policy.sample(4, torch.Generator().manual_seed(0))[1].isfinite().all()
