"""Whatever an actor is built from, it is scored, filmed and loaded as it acts."""

import sys
from pathlib import Path

import numpy as np
import pytest
import torch

import o2o
from o2o.evaluation.episodes import episode_seed
from o2o.evaluation.policy import Policy
from o2o.evaluation.recording import Recorded
from o2o.runs.checkpoints import Checkpoints, write_sealed
from o2o.runs.maps import Maps, read_map
from o2o.runs.migrations import CHECKPOINT
from o2o.tasks.task import TaskEnv
from tests import own_actors
from tests.datasets import write_flat
from tests.support import MADE_UP, SHORT, TINY, final_state, read_metrics, refusal, same


def train(name, *overrides):
    """On Pendulum, whose return tells every action."""
    write_flat(rewards=-np.arange(8), timeouts=np.arange(8) % 4 == 3)
    classes = [f"algo.{phase}._target_=tests.own_actors.{name}" for phase in ("offline", "online")]
    data = ("task=custom", "task.dataset=flat.hdf5", "task.env_id=Pendulum-v1", "task.max_episode_steps=9")
    return o2o.train(
        *SHORT, MADE_UP, *data, "algo=calql", *classes, "online.steps=20", "run_dir=run", *overrides
    )


def rebuilt_by_hand(actor_type):
    state = final_state("run")["agent"]
    actor = actor_type(observation_size=3, action_size=1, hidden=[16, 16], generator=torch.Generator()).eval()
    actor.load_state_dict({k.removeprefix("actor."): v for k, v in state.items() if k.startswith("actor.")})
    mean, std = state["standardize.mean"], state["standardize.std"]
    return lambda observations: actor((observations - mean) / std).mode()


@pytest.mark.parametrize("name", ["Layered", "Smooth"])
def test_an_actor_is_scored_and_loaded_as_it_acts_without_its_code(name, monkeypatch):
    summary = train(name)
    act = rebuilt_by_hand(getattr(own_actors, name).actor_type)
    monkeypatch.setitem(sys.modules, "tests.own_actors", None)  # an import would fail

    policy, observations = (
        o2o.load_policy("run"),
        torch.randn(11, 3, generator=torch.Generator().manual_seed(0)),
    )
    assert policy(observations.numpy()) == pytest.approx(2 * act(observations).detach().numpy(), abs=1e-5)
    assert o2o.evaluate("run")["score"] == summary["final_score"]

    env, returns = TaskEnv(policy.task), []
    for episode in range(2):
        observation, total = env.reset(episode_seed(0, episode)), 0
        for _ in range(9):
            step = env.step(act(torch.from_numpy(observation)[None])[0].detach().numpy())
            observation, total = step.observation, total + step.raw_reward
        returns.append(total)
    assert summary["final_score"] == pytest.approx(np.mean(returns), abs=1e-3)


def test_pytorchs_own_layers_follow_the_seed_and_resume_bit_for_bit():
    train("Layered", "run_dir=unbroken")
    torch.manual_seed(5)
    train("Layered", "online.steps=7")
    train("Layered")
    assert same(final_state("run"), final_state("unbroken")) and read_metrics("run") == read_metrics(
        "unbroken"
    )


def test_an_actor_that_cannot_be_recorded_trains_and_loads_once_its_class_is_named():
    summary = train("Host")
    assert "agent=module.Class" in refusal("eval", "run")
    assert o2o.evaluate("run", "agent=tests.own_actors.Host")["score"] == summary["final_score"]
    assert isinstance(o2o.load_policy("run", agent=own_actors.Host).module.actor, own_actors.HostActor)
    assert "is not the agent" in refusal("eval", "run", "agent=tests.own_actors.Layered")


def test_an_actor_that_its_optimiser_or_the_other_phase_does_not_know_is_refused():
    assert "its actor_optimizer trains" in refusal(
        "train", "algo=calql", "algo.online._target_=tests.own_actors.Replacing"
    )
    assert "algo.actor.type" in refusal("train", "algo=calql", "algo.online._target_=tests.own_actors.Smooth")


def test_an_earlier_checkpoint_of_another_actor_is_not_taken_for_a_shipped_one():
    train("Smooth")
    stored = vars(Checkpoints(Path("run")).pretrained())
    del stored["policy"]
    write_sealed(Path("run/checkpoints/pretrained.pt"), CHECKPOINT.stamped(stored) | {"format_version": 2})
    assert "needs its own code" in refusal("eval", "run", "checkpoint=pretrained")


@pytest.mark.parametrize("name", ["aten.from_file.default", "aten._print.default", "os.system.default"])
def test_a_recording_is_refused_unless_it_is_all_arithmetic(name):
    with pytest.raises(o2o.O2OError, match="not plain arithmetic"):
        Recorded({"steps": [[name, ["file"], {}]], "output": {"result": 1}})


def test_episodes_side_by_side_share_their_passes_and_score_as_they_would_alone(finished_run, monkeypatch):
    passes, act = [], Policy.act
    monkeypatch.setattr(Policy, "act", lambda *arguments: passes.append(1) or act(*arguments))
    together = o2o.evaluate(finished_run, "eval.episodes=11")
    assert len(passes) <= 2 * 25
    monkeypatch.setattr("o2o.evaluation.episodes.why_not_side_by_side", lambda *_: "one simulator")
    passes.clear()
    assert o2o.evaluate(finished_run, "eval.episodes=11") == together
    assert len(passes) == round(11 * together["eval/length"])


def test_any_agent_can_have_its_diagnostics_mapped_at_no_cost_to_its_training():
    for name, target in (("plain", "o2o.agents.calql.CalQL"), ("mapped", "tests.own_actors.Mapping")):
        o2o.train(*TINY, "algo=calql", f"algo.online._target_={target}", "online.steps=25", f"run_dir={name}")
    assert same(final_state("mapped"), final_state("plain")) and not Maps(Path("plain")).paths()
    stored = read_map(Maps(Path("mapped")).paths()[-1])
    visited = stored["visits"] > 0
    columns = np.nonzero(visited)[1]
    assert stored["x"][visited] == pytest.approx((columns + 0.5) / 3 - 2.5, abs=1 / 6)
