"""The baselines' equations on hand-worked numbers, and their published settings."""

import math

import pytest
import torch

import o2o
from o2o import losses
from o2o.common.nested import flatten
from o2o.errors import O2OError
from o2o.nets.policy import ClippedGaussian
from tests.support import TINY, make_agent, make_batch, set_constant, settings_for, snapshot

PUBLISHED = {
    "cql": {"algo.online._target_": "o2o.agents.cql.CQL", "algo.penalty.weight": 5, "task.reward.scale": 10},
    "iql": {
        "task.reward.scale": 1,
        "task.reward.shift": -1,
        "algo.expectile": 0.9,
        "algo.inverse_temperature": 10,
        "algo.largest_weight": 100,
        "algo.critic.members": 2,
        "algo.critic.hidden": [256, 256],
        "algo.actor.hidden": [256, 256],
        "algo.actor.learning_rate": 3e-4,
        "algo.offline.actor_decay_steps": 1_000_000,
        "algo.online.actor_decay_steps": 0,
        "replay.mode": "append",
    },
    "sac": {
        "offline.steps": 0,
        "replay.mode": "online",
        "algo.backup.entropy": True,
        "algo.sampled_actions": 1,
    },
    "rlpd": {
        "algo.online._target_": "o2o.agents.sac.SAC",
        "offline.steps": 0,
        "online.steps": 300_000,
        "online.warmup_steps": 5000,
        "online.warmup_policy": "random",
        "task.reward.shift": -1,
        "replay.offline_ratio": 0.5,
        "algo.critic.members": 10,
        "algo.critic.hidden": [256] * 3,
        "algo.critic.layer_norm": True,
        "algo.critic_updates": 20,
        "algo.sampled_actions": 1,
        "algo.backup.members": 1,
        "algo.backup.entropy": False,
        "algo.actor_objective": "mean",
        "algo.entropy.target_per_dimension": -0.5,
    },
    "wsrl": {
        "algo.offline._target_": "o2o.agents.calql.CalQL",
        "algo.online._target_": "o2o.agents.sac.SAC",
        "online.warmup_steps": 5000,
        "online.warmup_policy": "agent",
        "replay.mode": "online",
        "algo.critic.members": 10,
        "algo.critic.layer_norm": True,
        "algo.offline.critic_updates": 1,
        "algo.online.critic_updates": 4,
        "algo.sampled_actions": 10,
        "algo.backup.members": 2,
    },
}


@pytest.mark.parametrize("algo", PUBLISHED)
def test_the_paper_preset_has_each_baselines_own_values(algo):
    settings = flatten(settings_for("task=antmaze-large-play", f"algo={algo}"))
    assert {key: settings[key] for key in PUBLISHED[algo]} == PUBLISHED[algo]


def test_the_mazes_choices_stay_off_custom_tasks():
    settings = settings_for("task=custom", "algo=rlpd")
    assert settings["task"]["reward"].items() >= {"scale": 1, "shift": 0}.items()
    assert settings["algo"]["backup"].items() >= {"members": 2, "entropy": True}.items()


def test_iqls_equations():
    assert losses.expectile_loss(torch.tensor([2.0, -1.0]), 0.9).item() == pytest.approx((3.6 + 0.1) / 2)
    weights = losses.advantage_weight(torch.tensor([-0.1, 0.0, 0.5, 1e3]), 10, 100)
    assert weights.tolist() == pytest.approx([1 / math.e, 1, 100, 100])
    assert losses.cosine_decay(torch.tensor([0.0, 5, 10]), 10).tolist() == pytest.approx(
        [1, 0.5, 0], abs=1e-6
    )


def test_iqls_policy_is_an_unsquashed_gaussian():
    policy = ClippedGaussian(torch.tensor([[0.5, -0.2]]), torch.tensor([0.0, -1.0]))
    action = torch.tensor([[1.0, -1.0]])
    expected = torch.distributions.Normal(policy.mean, policy.log_std.exp()).log_prob(action).sum(-1)
    torch.testing.assert_close(policy.log_density(action), expected)
    assert policy.sample(100, torch.Generator().manual_seed(0))[0].abs().max() == 1


def test_iql_fits_v_to_the_lesser_target_and_q_to_v():
    agent, batch = make_agent("algo=iql", "algo.expectile=0.9"), make_batch()
    set_constant(agent.target_critic, [-9.9, -5.0])
    set_constant(agent.value, [-10.0])
    assert agent.value_loss(batch).item() == pytest.approx(0.9 * 0.1**2, rel=1e-3)
    assert agent.critic_loss(batch)[1]["critic/target"].item() == pytest.approx(-5 - 9.9)
    assert agent.critic_loss(make_batch(terminal=1))[1]["critic/target"].item() == -5
    assert agent.actor_loss(batch)[1]["actor/weight"].item() == pytest.approx(math.e, rel=1e-3)


@pytest.mark.parametrize(("phase", "moves"), [("offline", False), ("online", True)])
def test_iqls_actor_rate_decays_offline_only(phase, moves):
    agent = make_agent("algo=iql", "offline.steps=3", phase=phase)
    for seed in range(3):
        agent.update([make_batch(seed=seed)])
    before = snapshot(agent.actor)["weight0"]
    agent.update([make_batch()])
    assert ((agent.actor.weights[0] - before).abs().max() > 1e-6) == moves


def test_sacs_target_has_the_entropy_term():
    agent, batch = make_agent("algo=sac", "algo.entropy.initial_weight=2"), make_batch()
    set_constant(agent.target_critic, [-10.0, -20.0])
    start = agent.generator.get_state()
    log_density = agent.sample_actions(batch.next_observation).log_density.mean().item()
    agent.generator.set_state(start)
    target = agent.critic_loss(batch)[1]["critic/target"].item()
    assert target == pytest.approx(-5 + 0.99 * (-20 - 2 * log_density))


@pytest.mark.parametrize(("algo", "highest", "mean"), [("rlpd", 9, 4.5), ("wsrl", 8, 8 / 3)])
def test_the_backup_takes_the_least_of_distinct_random_members(algo, highest, mean):
    """Members are worth 0 to 9. The lesser of two distinct ones is at most 8, and 8/3 on average."""
    agent, batch = make_agent(f"algo={algo}"), make_batch(2)
    set_constant(agent.target_critic, [float(member) for member in range(10)])
    drawn = torch.stack([agent.next_values(batch, batch.action[None])[0][0, 0, 0] for _ in range(600)])
    assert set(drawn.tolist()) == set(range(highest + 1))
    assert drawn.mean().item() == pytest.approx(mean, abs=0.35)


def test_scoring_some_members_agrees_with_scoring_all():
    critic, batch = make_agent("algo=rlpd").critic, make_batch()
    members, inputs = torch.tensor([7, 2]), (batch.observation, batch.action[None])
    torch.testing.assert_close(critic.score_members(members, *inputs), critic.score(*inputs)[:, members])


def test_rlpds_actor_follows_the_mean():
    agent, batch = make_agent("algo=rlpd"), make_batch()
    set_constant(agent.critic, [float(member) for member in range(10)])
    assert agent.actor_value(batch.observation, batch.action)[0][0].item() == pytest.approx(4.5)


def test_a_run_that_ends_within_its_warm_up_says_so(capsys):
    o2o.train(*TINY, "algo=wsrl", "offline.steps=1", "online.steps=2")
    assert "past online.steps" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["critic_loss", "actor_loss"])
def test_a_loss_without_metrics_is_refused_in_one_line(name, monkeypatch):
    agent = make_agent("algo=sac")
    whole = getattr(agent, name)
    monkeypatch.setattr(agent, name, lambda batch: whole(batch)[0])
    with pytest.raises(O2OError, match="SAC's losses must return a tensor and a dict of metrics"):
        agent.update([make_batch()])


@pytest.mark.parametrize(("algo", "steps"), [("calql", 10), ("fql", 10), ("rebrac", 10), ("iql", 1)])
def test_on_the_point_each_has_the_targets_that_its_tuning_chose(algo, steps):
    assert settings_for("task=pointmaze-medium", f"algo={algo}")["replay"]["n_step"] == steps
