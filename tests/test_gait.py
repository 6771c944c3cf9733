"""A cloned gait that the algorithm steers."""

import math
import signal
from pathlib import Path

import pytest
import torch

import o2o
from o2o.agents.gait import Gait
from o2o.nets.gait import Place
from o2o.runs.checkpoints import Checkpoints
from o2o.training.interrupts import Interrupted
from tests.datasets import episode, spec_of, write_minari
from tests.support import (
    ALGORITHMS,
    MADE_UP,
    SHORT,
    TINY,
    TINY_ONLINE,
    final_state,
    make_agent,
    make_batch,
    read_metrics,
    refusal,
    same,
    snapshot,
)

GAIT = ("algo.gait.steps=5", "algo.gait.hidden=[16]", "algo.gait.horizon=4")


def steered(*overrides, **options):
    """Of its three observations, the first two are the position."""
    return make_agent(*GAIT, *overrides, action_size=4, **options)


def moving(*displacements, steps):
    batch = make_batch(len(displacements), action_size=4)
    moved = batch.observation + torch.tensor([[*each, 9.0] for each in displacements])
    return batch._replace(next_observation=moved, steps=torch.tensor(steps))


def gait_of(state):
    return {name: tensor for name, tensor in state.items() if name.startswith("gait.")}


def test_a_heading_is_the_mean_velocity_as_a_share_of_the_top_speed():
    gait = steered().gait
    gait.top_speed.fill_(0.5)
    batch = moving([1, -2], [0.25, 0], [9, 0], steps=[10.0, 2, 1])
    torch.testing.assert_close(gait.heading(batch), torch.tensor([[0.2, -0.4], [0.25, 0], [1, 0]]))


def test_cloning_weighs_a_row_by_its_squared_speed():
    gait = steered().gait
    gait.network.weights[-1].data.zero_()
    batch = moving([0.3, 0.4], [0, 0], steps=[1.0, 1])._replace(action=torch.full((2, 4), 0.5))
    assert gait.cloning_loss(batch).item() == pytest.approx((0.25 * 0.25 + 0) / 2, rel=1e-4)


def test_the_algorithm_sees_the_place_its_waves_and_the_direction_to_the_goal():
    place = Place(torch.tensor([1.0, 7, 0]), torch.tensor([2.0, 7, 4]), position=[0], goal=[2], octaves=2)
    angles = [0.5, 1, -1, -2]
    expected = [0.5, -1, *map(math.sin, angles), *map(math.cos, angles), -1]
    assert place(torch.tensor([[2.0, 99, -4]]))[0].tolist() == pytest.approx(expected)
    assert place.size == len(expected)


@pytest.mark.parametrize("informative", [True, False])
def test_the_gait_follows_any_heading_but_not_from_shuffled_actions(informative):
    """The robot moves by its last two actions, swapped."""
    gait = steered("algo.gait.steps=300", "algo.gait.hidden=[32]", "algo.gait.learning_rate=0.01").gait
    seeds = iter(range(1000))

    def draw(count, _):
        batch = make_batch(count, next(seeds), action_size=4)
        moved = batch.observation + 0.1 * batch.action[:, [3, 2, 0]]
        return batch._replace(next_observation=moved, action=batch.action.roll(0 if informative else 1, 0))

    assert list(gait.clone(draw))[-1] == 300
    assert gait.top_speed.item() == pytest.approx(0.131, abs=0.003)  # 99% of a square of ±0.1 is within it
    asked = make_batch(200, 5000)
    went = gait.network(asked.observation, asked.action)[:, [3, 2]]
    assert (torch.cosine_similarity(went, asked.action).mean().item() > 0.95) == informative


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_every_algorithm_learns_headings_and_leaves_the_gait_alone(algo):
    agent, batch = steered(f"algo={algo}"), make_batch(action_size=4)
    before, observation = snapshot(agent), batch.observation
    assert all(value.isfinite() for value in agent.update([batch]).values())
    assert same(gait_of(snapshot(agent)), gait_of(before))
    assert not torch.equal(agent.actor.weights[0], before["actor.weight0"])

    def seeded(policy, rows):
        torch.manual_seed(0)  # FQL acts with noise
        return policy(rows)

    heading = seeded(agent.policy(), observation)
    assert torch.equal(seeded(agent.policy(), observation + torch.tensor([0, 0, 5])), heading)
    assert torch.equal(seeded(agent.whole_policy(), observation), agent.gait.network(observation, heading))
    assert (heading.shape, agent.explore(observation).shape) == ((32, 2), (32, 4))


@pytest.mark.parametrize("by_value", [True, False])
def test_values_find_a_hidden_goal_that_cloning_misses(by_value):
    task = ("task.single_goal=true", "task.start=[3,1]", "task.collect.steps=20000", "algo.gamma=0.995")
    recipe = ("algo.gait.steps=300", "algo.gait.hidden=[32]", "algo.gait.horizon=10", "offline.n_step=10")
    brief = ("offline.steps=700", "online.steps=0", "eval.episodes=8", "workers=1", "report=false")
    cloning = () if by_value else ("algo=iql", "algo.inverse_temperature=0")
    score = o2o.train(*task, *recipe, *brief, "device=cpu", *cloning)["final_score"]
    assert score >= 75 if by_value else score <= 25


def test_a_run_loads_resumes_and_lends_its_gait():
    o2o.train(*TINY, *GAIT, "run_dir=unbroken")
    o2o.train(*TINY, *GAIT, "run_dir=run", "online.steps=43")
    summary = o2o.train(*TINY, *GAIT, "run_dir=run")
    assert same(final_state("run"), final_state("unbroken"))
    o2o.train(*TINY_ONLINE, *GAIT, "run_dir=borrowed", "init_from=run", "seed=1")
    cloned = gait_of(Checkpoints(Path("run")).pretrained().agent)
    assert cloned["gait.top_speed"] != 1 and same(gait_of(final_state("borrowed")["agent"]), cloned)
    assert "was pretrained with algo.gait." in refusal("train", *TINY_ONLINE, "init_from=run")

    assert o2o.evaluate("run")["eval/length"] == read_metrics("run")[-1]["eval/length"]
    assert o2o.evaluate("run")["score"] == summary["final_score"]
    recorded, rebuilt = o2o.load_policy("run"), o2o.load_policy("run", agent="o2o.agents.trust.TrustChecked")
    observations = torch.randn(8, 8).numpy()
    assert recorded.act(observations) == pytest.approx(rebuilt.act(observations), abs=1e-6)


def test_a_run_without_pretraining_clones_its_gait_too():
    o2o.train(*TINY_ONLINE, *GAIT, "algo=sac", "online.warmup_steps=10", "run_dir=run")
    assert final_state("run")["agent"]["gait.top_speed"] != 1


def test_a_signal_stops_the_cloning_and_the_run_starts_again(monkeypatch):
    o2o.train(*TINY, *GAIT, "run_dir=unbroken")
    loss, calls = Gait.cloning_loss, []

    def stop(*given):
        calls.append(signal.raise_signal(signal.SIGTERM))
        return loss(*given)

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(Gait, "cloning_loss", stop)
        o2o.train(*TINY, *GAIT, "run_dir=run")
    assert len(calls) == 1
    o2o.train(*TINY, *GAIT, "run_dir=run")
    assert same(final_state("run"), final_state("unbroken"))


@pytest.mark.parametrize("settings", [GAIT, ["algo.octaves=2"], ["algo.moving_weight=2"]])
def test_a_task_without_a_position_is_refused_before_its_folder_is_made(settings):
    path = write_minari([episode("Pendulum-v1", [-1, -2])], spec_of("Pendulum-v1"))
    message = refusal(
        "train", *SHORT, *settings, MADE_UP, "task=custom", f"task.dataset={path}", "run_dir=run"
    )
    assert "for Pendulum-v1: it needs the robot's position" in message and not Path("run").exists()
