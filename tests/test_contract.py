"""What every algorithm must do. A new YAML file in configs/algo is tested here without any change."""

import pytest
import torch

from tests.recorder import Recorder
from tests.support import ALGORITHMS, make_agent, make_batch, same, snapshot

pytestmark = [
    pytest.mark.parametrize("algo", ALGORITHMS),
    pytest.mark.parametrize("phase", ["offline", "online"]),
]


def test_updates_are_finite_scalars_and_move_the_networks(algo, phase):
    agent = make_agent(f"algo={algo}", phase=phase)
    before = snapshot(agent)
    for batch in (make_batch(), make_batch(terminal=1, reward=5), make_batch(return_to_go=-torch.inf)):
        metrics = agent.update([batch])
        assert all(
            value.shape == () and value.isfinite() and not value.requires_grad for value in metrics.values()
        )
    after = snapshot(agent)
    assert all(tensor.isfinite().all() for tensor in after.values())
    for name in ("actor.weight0", "critic.weight0", "target_critic.weight0"):
        assert not torch.equal(before[name], after[name])


def test_each_update_reaches_only_its_own_parameters(algo, phase):
    agent = make_agent(f"algo={algo}", phase=phase)
    actor = snapshot(agent.actor)
    agent.update_critic(make_batch())
    assert same(snapshot(agent.actor), actor)
    critic = snapshot(agent.critic)
    agent.update_actor(make_batch())
    assert same(snapshot(agent.critic), critic)


@pytest.mark.parametrize(("robot", "preset"), [("ant", "paper"), ("ant", "cpu"), ("point", "cpu")])
def test_an_update_could_be_captured_as_a_graph(algo, phase, robot, preset):
    agent = make_agent(f"algo={algo}", f"task={robot}maze-umaze", f"preset={preset}", phase=phase)
    addresses = [tensor.data_ptr() for tensor in agent.state_dict().values()]
    traces = []
    for batch in (
        make_batch(seed=0),
        make_batch(seed=1, terminal=1, return_to_go=-torch.inf),
        make_batch(seed=2),
    ):
        with Recorder() as recorder:
            agent.update([batch])
        assert not recorder.host_reads()
        traces.append(recorder.operations)
    assert traces[0] == traces[1] == traces[2]
    assert addresses == [tensor.data_ptr() for tensor in agent.state_dict().values()]


def test_the_target_is_linear_in_the_discount_as_n_step_rows_need(algo, phase):
    going_on, partly, ended = (
        make_agent(f"algo={algo}", phase=phase)
        .update([make_batch(terminal=terminal)])["critic/target"]
        .item()
        for terminal in (0, 0.25, 1)
    )
    assert going_on != pytest.approx(ended, abs=1e-3)
    assert partly == pytest.approx(0.75 * going_on + 0.25 * ended, abs=1e-4)


def test_saved_state_is_all_of_the_state(algo, phase):
    agent, resumed = (make_agent(f"algo={algo}", phase=phase, seed=seed) for seed in (0, 1))
    agent.update([make_batch(seed=0)])
    resumed.load_state_dict(agent.state_dict())
    resumed.generator.set_state(agent.generator.get_state())
    for seed in (1, 2):
        assert same(agent.update([make_batch(seed=seed)]), resumed.update([make_batch(seed=seed)]))
    assert same(snapshot(agent), snapshot(resumed))


@pytest.mark.parametrize("informative", [True, False])
def test_it_learns_a_bandit_but_not_from_shuffled_rewards(algo, phase, informative):
    """The best action is ±0.6, by the first feature, which is ±1. The data's actions are uniform."""
    if algo == "bc":
        pytest.skip("its actor ignores rewards; test_imitation.py has what it learns")
    rates = ("algo.actor.learning_rate=0.01", "algo.critic.learning_rate=0.01", "algo.batch_size=128")
    by_reward_alone = (f"algo={algo}", "algo.actor.cloning_weight=0", *rates)
    agent = make_agent(*by_reward_alone, phase=phase, action_size=1, value_range=(-100.0, 0.0))
    for seed in range(200):
        batch = make_batch(128, seed, action_size=1, terminal=1)
        batch.observation[:, 0].sign_()
        reward = -40 * (batch.action[:, 0] - 0.6 * batch.observation[:, 0]).square()
        reward = reward if informative else reward.roll(1)
        batch = batch._replace(reward=reward, return_to_go=reward)
        # The critic gets a start, or an actor without entropy runs to a bound and stays there.
        agent.update_critic(batch) if seed < 60 else agent.update([batch])
    actions = agent.policy()(torch.tensor([[1.0, 0, 0], [-1.0, 0, 0]])).flatten()
    error = (actions - torch.tensor([0.6, -0.6])).abs().max().item()
    assert (error < 0.35) == informative  # an actor that only saturates is 0.4 away
