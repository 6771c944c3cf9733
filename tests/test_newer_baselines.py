"""FQL, action chunks and ReBRAC."""

import numpy as np
import pytest
import torch

import o2o
from o2o.evaluation.episodes import Evaluator
from o2o.evaluation.policy import Policy
from o2o.replay import Replay
from tests.recordings import save_pendulum
from tests.support import (
    CPU,
    SHORT,
    TINY,
    final_state,
    make_agent,
    make_batch,
    make_rows,
    refusal,
    same,
    set_constant,
)


@torch.no_grad()
def set_output(network, values):
    network.weights[-1].zero_()
    network.biases[-1].copy_(torch.tensor(values))


@pytest.mark.parametrize(("how", "value"), [("mean", -30), ("min", -40)])
def test_fql_bootstraps_from_the_members_mean_or_minimum(how, value):
    agent = make_agent("algo=fql", f"algo.next_value={how}")
    set_constant(agent.target_critic, [-20.0, -40.0])
    assert agent.critic_loss(make_batch(gamma=0.5))[1]["critic/target"].item() == -5 + value / 2


def test_the_flow_is_followed_by_eulers_method_and_clipped_at_its_end():
    agent = make_agent("algo=fql")
    agent.velocity.forward = lambda observation, point, time: 4 * time - point
    reached = agent.velocity.follow(torch.zeros(1, 3), torch.tensor([[-2.0, 4.0]]), 2)
    assert reached.tolist() == [[0.5, 1]]  # −2 → −1 → 0.5, and 4 → 2 → 2


def test_fqls_actor_pays_for_its_unclipped_distance_from_the_flow():
    agent = make_agent("algo=fql", "algo.distillation_weight=3")
    set_output(agent.actor, [2.0, 0.0])
    set_constant(agent.critic, [-20.0, -40.0])
    agent.velocity.follow = lambda observation, noise, steps: torch.ones_like(noise)
    assert agent.actor_loss(make_batch())[0].item() == 3 * (1 + 1) / 2 + 30


def test_the_flow_learns_both_of_two_modes_and_not_their_mean():
    agent = make_agent(
        "algo=fql", "algo.actor.hidden=[64,64]", "algo.actor.learning_rate=0.01", action_size=1
    )
    for seed in range(300):
        batch = make_batch(256, seed, action_size=1)
        agent.velocity_optimizer.minimize(agent.flow_loss(batch._replace(action=0.8 * batch.action.sign())))
    drawn = agent.velocity.follow(torch.zeros(400, 3), torch.randn(400, 1, generator=agent.generator), 10)
    assert (drawn > 0.5).float().mean() > 0.3 < (drawn < -0.5).float().mean()
    assert (drawn.abs() < 0.3).float().mean() < 0.1


def test_rebracs_losses_on_worked_numbers():
    settings = ("algo=rebrac", "algo.critic_penalty=4", "algo.actor_penalty=2", "algo.target_noise=0")
    agent, batch = make_agent(*settings, phase="offline"), make_batch(gamma=0.5)
    batch = batch._replace(action=torch.full((32, 2), 0.5), next_action=torch.ones(32, 2))
    for actor, critic in ((agent.actor, agent.critic), (agent.target_actor, agent.target_critic)):
        set_output(actor, [0.0, 0.0])
        set_constant(critic, [-20.0, -40.0])
    assert agent.critic_loss(batch)[1]["critic/target"].item() == -5 + (-40 - 4 * 2) / 2
    assert agent.actor_loss(batch)[0].item() == 2 * 0.5 + 1


def test_the_next_action_is_that_of_the_same_episode():
    rows = make_rows(5, action_size=1)._replace(action=torch.arange(5.0).unsqueeze(1))
    replay = Replay(
        dataset=rows, episodes=torch.tensor([0, 0, 0, 1, 1]), online_capacity=0, envs=1, device=CPU
    )
    for steps, expected in ((1, [1, 2, 2, 4, 4]), (2, [2, 2, 2, 4, 4])):
        assert (
            replay.gather(torch.arange(5), 0.9, steps, next_action=True).next_action.flatten().tolist()
            == expected
        )


@pytest.mark.parametrize(
    ("algo", "loss"),
    [("fql", "flow_loss"), ("iql", "actor_loss"), ("rebrac", "actor_loss"), ("calql", "actor_loss")],
)
def test_a_short_windows_padding_is_not_cloned(algo, loss):
    def loss_with(last_action, steps):
        agent = make_agent(f"algo={algo}", "algo.chunk=3")
        set_constant(agent.target_critic, [0.0] * agent.critic.members)
        if algo == "fql":
            set_output(agent.velocity, [0.0] * 6)
        batch = make_batch(action_size=6)._replace(steps=torch.full((32,), steps))
        batch.action[:, 4:] = last_action
        found = getattr(agent, loss)(batch)
        return (found if algo == "fql" else found[0]).item()

    assert loss_with(0, steps=2) == loss_with(1, steps=2)
    assert loss_with(0, steps=3) != loss_with(1, steps=3)


def test_a_chunk_goes_on_past_a_solved_row_where_the_recording_does():
    place = torch.tensor([0.0, 1, 2, 3, 9, 10]).unsqueeze(1).expand(-1, 3)
    rows = make_rows(6, action_size=1)._replace(
        observation=place,
        next_observation=place + 1,
        action=torch.arange(6.0).unsqueeze(1),
        reward=torch.tensor([-1.0, 0, -1, 0, -1, -1]),
        terminal=torch.tensor([0.0, 1, 0, 1, 0, 0]),
    )
    episodes = torch.tensor([0, 0, 1, 1, 2, 2])
    walking, stopping = (
        Replay(dataset=rows, episodes=episodes, online_capacity=2, envs=1, device=CPU, walks_on=walks_on)
        for walks_on in (True, False)
    )
    walking.add(np.full(3, 11), np.array([6]), np.full(3, 12), -1, False, episode=0)
    batch = walking.gather(torch.tensor([0, 2, 4, 6]), 0.5, 3, chunk=True)
    assert batch.action.tolist() == [[0, 1, 2], [2, 3, 3], [4, 5, 5], [6, 6, 6]]
    assert batch.reward.tolist() == [-1.25, -1, -1.5, -1]
    assert batch.discount.tolist() == [0, 0, 0.25, 0.5]
    assert walking.gather(torch.tensor([0]), 0.5, 3).steps == 2  # a sum of rewards still ends there
    assert stopping.gather(torch.tensor([0]), 0.5, 3, chunk=True).steps == 2


CHUNKS = (*SHORT, "algo=fql", "algo.chunk=3", "online.envs=2")


def test_a_run_with_chunks_resumes_within_one_and_repeats_its_score():
    task = save_pendulum()
    summary = o2o.train(*task, *CHUNKS, "run_dir=unbroken")
    o2o.train(*task, *CHUNKS, "online.steps=27", "run_dir=run")
    o2o.resume("run", "online.steps=60")
    assert same(final_state("run"), final_state("unbroken"))
    assert o2o.evaluate("run")["score"] == summary["final_score"]
    assert o2o.load_policy("run")(np.zeros((5, 3))).shape == (5, 3, 1)
    assert all(path.exists() for path in o2o.export("run"))


def test_a_chunk_is_played_to_its_end_online_and_in_evaluation(monkeypatch):
    plan = torch.tensor([0.5, 0.0, -0.5])
    monkeypatch.setattr("o2o.agents.fql.FQL.exploring_action", lambda self, rows: plan.repeat(len(rows), 1))
    o2o.train(*save_pendulum(), *CHUNKS, "run_dir=run")
    taken = final_state("run")["phase"]["online_rows"][::2, 3].tolist()
    assert taken == (plan.tolist() * 7)[:20] + (plan.tolist() * 4)[:10]  # a new episode starts a new chunk

    policy = Policy(o2o.load_policy("run").task, lambda rows: plan.view(1, 3, 1).repeat(len(rows), 1, 1))
    with Evaluator(policy.task, episodes=1, seed=0, workers=1) as evaluator:
        (outcome,) = evaluator.play(policy)
    _, sine, speed = outcome.observations.T
    torques = (np.diff(speed) / 0.05 - 15 * sine[:-1]) / 3
    assert torques[:6] == pytest.approx([1, 0, -1] * 2, abs=1e-3)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ("algo=fql algo.chunk=3 replay.n_step=4", "no effect with algo.chunk"),
        ("algo=fql algo.chunk=3 algo.gait.steps=5", "must be 1 with a gait"),
        ("algo=rebrac algo.chunk=3", "critic_penalty must be 0"),
    ],
)
def test_what_a_chunk_cant_go_with_is_refused(overrides, cause):
    assert cause in refusal("train", *TINY, *overrides.split())
