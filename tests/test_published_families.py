"""What preset=paper gives each algorithm outside the mazes, and which combinations it calls published."""

import math
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium_robotics.envs.franka_kitchen import kitchen_env

import o2o
from o2o.common.nested import flatten
from o2o.data.references import at_reference_limit, reference_returns
from o2o.data.source import Description, StoredSpec
from o2o.runs.folder import RunFolder
from o2o.settings.departures import defaults_for, departures
from o2o.tasks.environment import EnvRecipe
from tests.datasets import episode, spec_of, write_minari
from tests.recordings import random_steps, save_pendulum
from tests.support import (
    MADE_UP,
    SHORT,
    make_agent,
    make_batch,
    set_constant,
    settings_for,
    typed_settings,
)

ALPHA, SPAN = "algo.online.distillation_weight", "task.reward.span"
BETA_A, BETA_C = "algo.offline.actor_penalty", "algo.offline.critic_penalty"
WSRL = {
    "algo.online.sampled_actions": 1,
    "algo.offline.sampled_actions": 10,
    "algo.actor.layer_norm": True,
    "algo.offline.penalty.members": 2,
    "algo.critic.members": 10,
    "online.steps": 500_000,
}


def paper(combination):
    """From `task algo dataset overrides…`."""
    task, algo, dataset, *rest = combination.split()
    dataset += "-singletask-task2-v0" * (task == "ogbench")
    return "preset=paper", f"task={task}", f"algo={algo}", f"task.dataset={dataset}", *rest


@pytest.mark.parametrize(
    ("combination", "expected"),
    [
        ("ogbench fql cube-double-play", {ALPHA: 300, SPAN: None, "algo.next_value": "mean"}),
        ("ogbench fql scene-play", {ALPHA: 300, "algo.gamma": 0.99, "online.warmup_steps": 0}),
        ("ogbench fql puzzle-4x4-play", {ALPHA: 1000}),
        ("ogbench fql antmaze-large-navigate", {ALPHA: 10, "algo.next_value": "min"}),
        ("ogbench fql antmaze-giant-navigate", {"algo.next_value": "min", "algo.gamma": 0.995}),
        ("ogbench fql cube-double-play algo.chunk=5", {ALPHA: 100, "online.warmup_steps": 5000}),
        ("ogbench fql scene-play algo.distillation_weight=7", {ALPHA: 7}),
        ("ogbench rebrac scene-play", {BETA_A: 0.01, SPAN: None, "algo.critic.learning_rate": 3e-4}),
        ("adroit fql D4RL/pen/expert-v2", {ALPHA: 3000, SPAN: None, "algo.next_value": "min"}),
        ("adroit fql D4RL/door/human-v2", {ALPHA: 30_000, "offline.steps": 500_000}),
        ("adroit fql D4RL/door/cloned-v2", {ALPHA: 1000, "offline.steps": 1_000_000}),
        ("adroit fql /data/D4RL/relocate/cloned-v2", {ALPHA: 10_000}),
        ("adroit rebrac D4RL/door/cloned-v2", {BETA_A: 0.01, BETA_C: 0.1, "algo.critic.learning_rate": 3e-4}),
        ("adroit rebrac D4RL/pen/cloned-v2", {BETA_A: 0.05, BETA_C: 0.5, SPAN: None}),
        ("adroit rlpd D4RL/door/human-v2", {"algo.backup.entropy": False, "online.steps": 1_000_000}),
        ("adroit wsrl D4RL/door/human-v2", WSRL),
        ("kitchen wsrl D4RL/kitchen/mixed-v2", WSRL | {"algo.penalty.importance_sampling": False}),
        (
            "kitchen calql D4RL/kitchen/mixed-v2",
            {"task.reward.shift": -4, SPAN: None, "algo.critic.members": 2},
        ),
        ("kitchen o2o D4RL/kitchen/mixed-v2", {"algo.critic.members": 5}),
        ("kitchen disc_golf D4RL/kitchen/mixed-v2", {"algo.critic.members": 5}),
        ("locomotion wsrl x.hdf5", WSRL | {"algo.offline._target_": "o2o.agents.cql.CQL", SPAN: None}),
        ("locomotion rlpd x.hdf5", {"algo.critic.hidden": [256] * 2, "online.steps": 250_000, SPAN: None}),
        ("locomotion rebrac x.hdf5", {"algo.batch_size": 1024, "algo.actor.learning_rate": 1e-3}),
        ("locomotion rebrac mujoco/walker2d/medium-v0", {BETA_A: 0.05, BETA_C: 0.1}),
        ("locomotion iql x.hdf5", {SPAN: None}),
    ],
)
def test_each_algorithm_has_its_authors_values(combination, expected):
    settings = flatten(settings_for(*paper(combination)))
    assert {key: settings[key] for key in expected} == expected


def test_a_value_that_follows_the_dataset_is_no_departure():
    settings = settings_for(*paper("ogbench fql puzzle-4x4-play"))
    assert list(departures(settings, defaults_for(settings))) == ["task.dataset"]


@pytest.mark.parametrize(
    ("overrides", "published"),
    [
        (("task=antmaze-umaze-v2",), True),
        (("task=antmaze-large-diverse-v2", "algo=calql"), True),
        (("task=antmaze-large-diverse-v2",), False),
        (("task=antmaze-umaze-v2", "algo=disc_golf"), False),
        (("task=antmaze-umaze-v2", "algo=calql", "algo.name=mine"), False),
        (("task=antmaze-umaze-v2", "task.change.actuators=0.5"), False),
        (("task=antmaze-umaze-v2", "preset=cpu"), None),
        (("task=antmaze-umaze", "algo=calql"), False),
        (("task=custom", "preset=paper"), False),
        (paper("ogbench fql scene-play"), True),
        (paper("ogbench fql scene-noisy"), False),
        (paper("ogbench calql scene-play"), False),
        (paper("adroit rebrac D4RL/door/cloned-v2"), True),
        (paper("adroit rebrac mine.hdf5"), False),
        (paper("adroit calql D4RL/door/cloned-v2"), False),
        (paper("kitchen wsrl D4RL/kitchen/mixed-v2"), True),
        (paper("kitchen o2o D4RL/kitchen/mixed-v2"), False),
        (paper("locomotion iql hopper_medium-v2.hdf5"), True),
        (paper("locomotion iql mujoco/hopper/medium-v0"), False),
    ],
)
def test_only_what_a_paper_ran_is_called_published(overrides, published):
    assert typed_settings(*overrides).preset.published is published


def test_wsrls_locomotion_values_train_and_their_label_is_no_override():
    task = (*save_pendulum(), *paper("locomotion wsrl -")[:3], "task.score=return")
    summary = o2o.train(*task, *SHORT, "online.warmup_steps=4", "online.steps=8", "run_dir=run")
    folder = RunFolder(Path("run"))
    assert summary["reward"] == {"scale": 1, "shift": 0}
    assert folder.settings()["preset"]["published"] is False
    assert not [key for key in folder.origin().overrides if key.startswith("preset.")]
    assert o2o.evaluate("run")["score"] == summary["final_score"]


def test_layer_norm_takes_the_scale_out_of_the_actors_input():
    for is_normed in (True, False):
        actor = make_agent(f"algo.actor.layer_norm={is_normed}").actor
        small, large = (actor(scale * make_batch().observation).mean for scale in (10, 100))
        assert torch.allclose(small, large, atol=1e-5) == is_normed


def test_two_members_bear_the_penalty_of_all():
    def penalty_and_gradients(*overrides):
        agent, batch = make_agent("algo=cql", *overrides), make_batch()
        set_constant(agent.critic, [-20.0] * 5)
        penalty = agent.values_and_penalty(batch, agent.sample_actions(batch.next_observation))[1]
        (gradient,) = torch.autograd.grad(penalty, agent.critic.weights[-1])
        return penalty.item(), int(gradient.flatten(1).any(1).sum())

    (of_all, moved), (of_two, moved_of_two) = map(penalty_and_gradients, ("seed=0", "algo.penalty.members=2"))
    assert (moved, moved_of_two) == (5, 2) and of_two == pytest.approx(of_all)


@pytest.mark.parametrize("backward", ["sampled", "full"])
def test_without_importance_sampling_the_gap_is_over_a_plain_mean(backward):
    settings = ("algo.penalty.importance_sampling=false", f"algo.penalty.backward={backward}")
    agent, batch = make_agent("algo=calql", *settings), make_batch(return_to_go=-19)
    set_constant(agent.critic, [-20.0] * 5)
    gap = agent.critic_loss(batch)[1]["penalty/gap"].item()
    assert gap == pytest.approx(math.log((4 + 1 + 8 * math.e) / 13), abs=1e-5)  # the policy's are floored


@pytest.fixture
def open_microwave(monkeypatch):
    """Its goal is where it starts."""
    monkeypatch.setitem(kitchen_env.OBS_ELEMENT_GOALS, "microwave", np.zeros(1))
    return {"tasks_to_complete": ["microwave", "kettle", "light switch", "slide cabinet"]}


@pytest.mark.parametrize(("pays_once", "paid"), [(False, 5), (True, 1)])
def test_one_open_microwave_scores_25(open_microwave, pays_once, paid):
    def kitchen():
        return gym.make(
            "FrankaKitchen-v1",
            5,
            disable_env_checker=True,
            remove_task_when_completed=pays_once,
            **open_microwave,
        )

    brief = ("offline.steps=1", "online.steps=0", "eval.episodes=1")
    summary = o2o.train(
        "task=kitchen", MADE_UP, *SHORT, *brief, data=random_steps(kitchen(), 10), env=kitchen
    )
    assert (summary["final_score"], summary["final_return"]) == (25, paid)


@pytest.mark.parametrize("limit", [280, 450])
def test_kitchen_data_with_faramas_spec_loads_without_references(limit):
    spec = spec_of("FrankaKitchen-v1", limit, remove_task_when_completed=False)
    write_minari([episode("FrankaKitchen-v1", [0, 1] + [2] * (limit - 2))], spec)
    dataset = o2o.inspect(*paper("kitchen calql dataset"), MADE_UP).dataset
    assert (dataset.task.env.max_episode_steps, dataset.task.reward(1)) == (limit, -3)
    assert dataset.level() == {"eval/return": 2 * limit - 3, "eval/normalized_return": 50}


@pytest.mark.parametrize(
    ("overrides", "limit", "references"),
    [
        ("task=adroit", 100, [100, 3000]),
        ("task=adroit task.max_episode_steps=200", 200, None),
        ("task=adroit task.reference_returns=[0,7000]", 200, [0, 7000]),
        ("task=custom", 200, None),
    ],
)
def test_the_pens_references_hold_for_100_steps(overrides, limit, references):
    stored = StoredSpec(id="AdroitHandPen-v1", kwargs={}, max_episode_steps=200, wrappers=[])
    data = Description(most_transitions=1, collection_env=stored, reference_returns=[100, 3000])
    settings = typed_settings(*overrides.split()).task
    env = at_reference_limit(settings, EnvRecipe(id=stored.id, max_episode_steps=200))
    assert (env.max_episode_steps, reference_returns(settings, env, data)) == (limit, references)
    if settings.name == "adroit" and limit == 100:  # a stored run lacks the family's, and must still resume
        env, begun = replace(env, max_episode_steps=200), replace(settings, published_returns={})
        assert at_reference_limit(begun, env) == env and reference_returns(begun, env, data) == [100, 3000]


def test_the_pen_is_run_for_those_100_steps():
    pen = "AdroitHandPen-v1"
    write_minari([episode(pen, [0, 1])], spec_of(pen, 200), ref_min_score=100, ref_max_score=3000)
    task = o2o.inspect("task=adroit", "task.dataset=dataset", MADE_UP).dataset.task
    assert (task.env.max_episode_steps, task.normalized(3000)) == (100, 100)
