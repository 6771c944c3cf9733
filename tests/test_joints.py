"""What lets small networks drive an ant's joints: waves of the position, moving rows, and an expectile."""

import math

import pytest
import torch

from o2o.errors import O2OError
from o2o.nets.places import WithWaves
from o2o.replay import Replay
from o2o.training.learner import Learner
from o2o.training.moving import MovingRows, moving_rows
from tests.support import CPU, drawing, make_agent, make_batch, make_rows, set_constant, typed_settings

DESIGN = ("gate", "check", "optimism", "anchor_weight")


def test_the_waves_are_of_the_standardised_position_alone():
    waves = WithWaves(torch.tensor([1.0, 0]), torch.tensor([2.0, 1]), columns=[0], octaves=2)
    (seen,) = waves(torch.tensor([[1 + math.pi, 7]])).tolist()
    assert seen == pytest.approx([math.pi / 2, 7, 1, 0, 0, -1], abs=1e-6) and waves.size == len(seen)


@pytest.mark.parametrize("choice", ["algo=o2o", "algo=iql", "algo=rebrac", "algo.chunk=2"])
def test_every_network_sees_the_waves_and_the_policy_takes_plain_observations(choice):
    agent = make_agent(choice, "algo.octaves=3")
    batch = make_batch(action_size=agent.problem.action_size)
    assert agent.as_seen(batch).observation.shape == (32, 3 + 2 * 2 * 3)
    assert all(value.isfinite() for value in agent.update([batch]).values())
    assert agent.whole_policy()(batch.observation).shape[-1] == 2


@pytest.mark.parametrize("other", ["algo.standardize_observations=false", "algo.gait.steps=1"])
def test_waves_that_would_mean_nothing_are_refused(other):
    with pytest.raises(O2OError, match=r"algo\.octaves"):
        make_agent("algo.octaves=3", other)


def walk_and_idle():
    """Two episodes of 100 rows, far apart. Each moves by 1 in its first 30 steps, and then stands."""
    x = torch.arange(100.0).clamp_max(30)
    rows = make_rows(200)
    rows.observation[:, 0], rows.observation[:, 1] = torch.cat([x, x + 500]), 0
    return Replay(dataset=rows, episodes=torch.arange(200) // 100, online_capacity=0, envs=1, device=CPU)


def test_a_row_is_moving_by_the_steps_before_it():
    # Top speed is 20 in 20 steps. Row 41 has come 9 in that time, and row 42 only 8, or 0.4 of it.
    assert moving_rows(walk_and_idle(), [0, 1]).tolist() == [*range(42), *range(100, 142)]


def test_moving_rows_are_drawn_so_many_times_as_often_and_online_rows_stay():
    generator, uniform = torch.Generator().manual_seed(0), torch.arange(250).repeat(2000)
    MovingRows(walk_and_idle(), [0, 1], weight=4).favour(drawn := uniform.clone(), generator)
    counts = drawn.bincount().float()
    assert counts[:42].mean() / counts[42:100].mean() == pytest.approx(4, rel=0.03)
    assert torch.equal(drawn >= 200, uniform >= 200) and (counts[200:] == 2000).all()


@pytest.mark.parametrize(("weight", "share"), [(1, 0.42), (1000, 1)])
def test_a_learner_draws_by_its_agents_weight(weight, share):
    agent = make_agent(f"algo.moving_weight={weight}", "algo.batch_size=512")
    learner = Learner(agent=agent, replay=walk_and_idle(), drawing=drawing(), seed=0)
    learner.step()
    assert (learner._indices % 100 < 42).float().mean().item() == pytest.approx(share, abs=0.05)


@pytest.mark.parametrize("algo", ["sac", "rebrac"])
@pytest.mark.parametrize(("expectile", "loss"), [(0.5, (1 + 9) / 2), (0.8, (1.6 * 1 + 0.4 * 9) / 2)])
def test_an_expectile_counts_a_target_above_the_value_for_more(algo, expectile, loss):
    agent = make_agent(f"algo={algo}", f"algo.critic.expectile={expectile}", "algo.critic.members=2")
    set_constant(agent.critic, [[0.0], [0.0]])
    batch = make_batch(2, terminal=1)._replace(reward=torch.tensor([1.0, -3]))
    assert agent.critic_loss(batch)[0].item() == pytest.approx(2 * loss)


def test_the_point_and_d4rls_ant_have_one_design():
    algos = [
        typed_settings(f"task={task}", "preset=cpu").algo for task in ("pointmaze-medium", "antmaze-umaze-v2")
    ]
    point, ant = (
        [*map(algo.get, DESIGN), algo["online"], algo["trusted_anchor_weight"] > 0] for algo in algos
    )
    assert point == ant
