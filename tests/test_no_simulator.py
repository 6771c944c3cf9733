"""Training on data that has no environment."""

import json
from pathlib import Path

import gymnasium as gym
import h5py
import numpy as np
import pytest
import torch
from minari.data_collector import EpisodeBuffer

import o2o
from o2o.cli.main import main
from o2o.data.held_out import held_out_episodes
from o2o.evaluation.held_out import held_out_errors
from o2o.replay import Replay
from o2o.runs.checkpoints import Checkpoints
from tests.datasets import checked, edit_metadata, spec_of, write_minari
from tests.reach import BOUNDS, LIMIT, QUICK, Reach, joined, log, make_reach, noisy, saved
from tests.support import CPU, make_agent, make_rows, read_metrics, refusal, set_constant


def on(columns, *overrides):
    return ("task=custom", f"task.dataset={saved('data.npz', columns)}", *QUICK, "run_dir=run", *overrides)


def test_a_log_alone_gives_errors_and_a_policy_but_never_a_score(capsys):
    main(["train", *on(log(), BOUNDS)])
    printed, summary = capsys.readouterr().out, json.loads(Path("run/summary.json").read_text())
    assert "1 of the 10 episodes is held out" in printed and "10/10  held-out action error" in printed
    assert [summary[key] for key in ("offline_score", "final_score", "regret", "score_is")] == [None] * 4
    lines = read_metrics("run")
    assert not any(name.startswith("eval/") for line in lines for name in line)
    assert summary["held_out"]["final_action_error"] == lines[-1]["held_out/action_error"] > 0
    assert o2o.load_policy("run")(Reach().reset(seed=0)[0]).shape == (2,)

    main(["train", *on(log(), BOUNDS)])
    assert o2o.resume("run") == summary and capsys.readouterr().out.count("already finished") == 2
    assert "no score" in refusal("eval", "run")
    assert o2o.evaluate("run", "eval.episodes=2", env=make_reach)["score_is"] == "success"
    assert "The policy observes" in refusal("eval", "run", "task.env_id=Pendulum-v1")


def test_a_sweep_shares_its_pretraining_and_is_seen_to_finish(capsys):
    words = ("-m", *on(log(), BOUNDS, "algo.beta=0,1"))
    assert [job.steps["online"] for job in o2o.dry_run(*words).jobs] == [0, 0]
    main(["train", *words])
    assert "Taking the sweep's shared pretraining" in capsys.readouterr().out
    assert [job.state for job in o2o.status("run").jobs] == ["finished"] * 2


def test_held_out_episodes_are_not_trained_on():
    columns = log()
    data = checked(saved("data.npz", columns), BOUNDS).transitions
    (held,) = held_out_episodes(data, 0.05)
    states = []
    for name, episode in {"same": None, "held": held, "other": held - 1}.items():
        actions = columns["actions"].copy()
        actions[list(data.episodes())[episode] if episode is not None else slice(0)] *= 0.5
        summary = o2o.train(*QUICK, BOUNDS, f"run_dir={name}", data=columns | {"actions": actions})
        states.append((Checkpoints(Path(name)).pretrained().agent["actor.weight0"], summary["held_out"]))
    assert torch.equal(states[0][0], states[1][0]) and states[0][1] != states[1][1]
    assert not torch.equal(states[0][0], states[2][0])


@pytest.mark.parametrize(
    ("episodes", "share", "count"), [(4, 0.05, 0), (5, 0.05, 1), (40, 0.05, 2), (9, 0, 0)]
)
def test_few_are_held_out(episodes, share, count):
    data = checked(saved("data.npz", log(episodes)), BOUNDS).transitions
    assert len(held_out_episodes(data, share)) == count


def test_too_few_episodes_are_all_trained_on(capsys):
    assert o2o.train(*on(log(3), BOUNDS))["held_out"]["final_td_error"] is None
    assert "there are only 3" in capsys.readouterr().out


def test_the_errors_on_worked_numbers():
    agent = make_agent("algo.gamma=0.5", "algo.critic.members=2")
    set_constant(agent.critic, [[1.0, 1.0], [3.0, 3.0]])
    set_constant(agent.target_critic, [[4.0, 4.0], [8.0, 8.0]])
    with torch.no_grad():
        agent.actor.weights[-1].zero_()
    rows = make_rows(2)._replace(action=torch.full((2, 2), 0.25), terminal=torch.tensor([0.0, 1.0]))
    replay = Replay(dataset=rows, episodes=torch.arange(2), online_capacity=0, envs=1, device=CPU)
    errors = held_out_errors(agent, replay)  # the values are 2, and the targets −5 + 3 and −5
    assert list(errors.values()) == pytest.approx([0.25, ((4**2 + 7**2) / 2) ** 0.5])


def test_shapes_come_from_the_file_and_images_are_passed_over():
    columns = log()
    with h5py.File("log.hdf5", "w") as file:
        rows = len(columns["rewards"])
        extra = {
            "observations/camera": np.zeros((rows, 4, 4, 3), np.uint8),
            "observations/grip": np.ones(rows),
        }
        for name, values in (columns | extra).items():
            if not name.startswith("next_"):
                file[name] = values
    task = checked("log.hdf5", "task.action_bounds=[-2,[2,3]]").task
    assert task.observation.parts == {"at": [2], "goal": [2], "grip": [1]}
    assert (task.action.low, task.action.high) == ([-2, -2], [2, 3])


def test_a_minari_folder_brings_its_bounds_and_may_name_an_environment_that_is_not_here():
    generator, space = np.random.default_rng(0), gym.spaces.Box(-3, 3, (1,))
    walk, ends = generator.normal(size=(6, 3)).cumsum(0), np.arange(5) == 4
    steps = {"actions": generator.uniform(-3, 3, (5, 1)), "rewards": walk[1:, 0], "truncations": ends}
    episode = EpisodeBuffer(observations=walk, terminations=ends & False, infos={}, **steps)
    path = write_minari([episode], spec_of("Pendulum-v1"), spaces=(gym.spaces.Box(-9, 9, (3,)), space))
    edit_metadata(path, spec={"id": "Elsewhere-v0"})
    assert "task.env_id=none" in refusal("inspect", "task=custom", f"task.dataset={path}")
    assert checked(path, "task.env_id=none").task.action.high == [3]
    assert checked(path, "task.action_bounds=[-4,4]").task.action.high == [4]
    edit_metadata(path, env_spec=None)
    assert checked(path).task.action.high == [3] and not checked(path).task.env.exists


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ((), "task.action_bounds=[low,high]"),
        (("task.action_bounds=[-1,1]",), "outside the run's action bounds"),
        (("task.action_bounds=[-200,200]",), "Narrow task.action_bounds"),
        (("task.action_bounds=[[-2,-2,-2],2]",), "lists 3 entries"),
        (("task.action_bounds=[2,-2]",), "low below high"),
        (("task.action_bounds=[-inf,2]",), "finite"),
        ((BOUNDS, "online.steps=10"), "o2o finetune"),
        ((BOUNDS, "task.change.actuators=0.5"), "need a simulator"),
        ((BOUNDS, "task.env_id=Pendulum-v1"), "has no effect"),
    ],
)
def test_settings_that_do_not_fit_are_refused(overrides, cause):
    assert cause in refusal("train", *on(log(), *overrides))
    assert not Path("run").exists()


def mostly_failures():
    return joined(log(12, policy=noisy(0, skill=0.15)), log(2, seed=1))


@pytest.mark.parametrize("check", ["terminals", "resets", "rewards", "replay"])
def test_the_checks_that_need_no_simulator_still_run(check):
    clean = mostly_failures()
    assert not checked(saved("clean.npz", clean), BOUNDS).findings.failed
    faults = {
        "terminals": clean | {"terminals": clean["terminals"] | clean["timeouts"]},
        "resets": {k: v for k, v in clean.items() if k != "timeouts" and not k.startswith("next_")},
        "rewards": clean | {"rewards": 0 * clean["rewards"]},
        "replay": clean | {f"next_{k}": v for k, v in clean.items() if k.startswith("observations")},
    }
    assert check in checked(saved("faulty.npz", faults[check]), BOUNDS).findings.refused


def test_fast_steps_among_the_starts_are_no_resets_but_a_sudden_return_is():
    starts, speeds = np.linspace(0, 1, 10)[:, None], np.r_[[0.2] * 12, [0.02] * 18]
    generator, ends = np.random.default_rng(0), np.tile(np.arange(30) == 29, 10)
    positions = starts + speeds.cumsum() - speeds
    columns = {"actions": generator.uniform(-2, 2, 300), "rewards": np.ones(300), "timeouts": ends}
    assert not checked(saved("data.npz", columns | {"obs": positions.ravel()}), BOUNDS).findings.failed
    positions[3, 20:] -= positions[3, 20]
    findings = checked(saved("data.npz", columns | {"obs": positions.ravel()}), BOUNDS).findings
    assert "at row 109" in findings.failed["resets"]


def test_terminals_that_all_fall_on_the_stated_limit_are_time_limits():
    columns = log(6, policy=noisy(0, skill=0))
    columns |= {"terminals": columns["timeouts"], "rewards": columns["actions"][:, 0]}
    dataset = checked(saved("data.npz", columns), BOUNDS, f"task.max_episode_steps={LIMIT}")
    assert not dataset.transitions.terminals.any() and not dataset.findings.failed
