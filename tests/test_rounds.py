"""`o2o finetune`, and the exploring policies that record its episodes."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import o2o
from o2o.cli.main import main
from o2o.errors import Diverged
from o2o.runs.checkpoints import Checkpoints
from o2o.training.progress import Progress
from tests.reach import BOUNDS, QUICK, Reach, joined, log, make_reach, noisy, saved
from tests.report_runs import write_run
from tests.support import CPU, final_state, make_replay, make_rows, read_metrics, refusal, same

BRIEF = ("rounds.updates=12", "checkpoint.every=4", "log.every=5")


@pytest.fixture(scope="module")
def pretrained(tmp_path_factory):
    home = tmp_path_factory.mktemp("robot")
    data = f"task.dataset={saved(home / 'demonstrations.npz', log())}"
    o2o.train("task=custom", data, BOUNDS, *QUICK, *BRIEF, f"run_dir={home / 'run'}")
    return home / "run"


@pytest.fixture
def run(pretrained):
    return Path(shutil.copytree(pretrained, "run"))


def mixed(seed):
    """Two episodes of three succeed."""
    return joined(log(2, seed), log(1, seed + 100, noisy(seed, skill=0)))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_rounds_add_online_rows_keep_their_policies_and_need_their_files_no_more(run, capsys):
    for number in (1, 2, 3):
        main(["finetune", "run", saved("round.npz", mixed(number))])
        Path("round.npz").unlink()
    assert "recorded success by round: 67%, 67%, 67%" in capsys.readouterr().out
    start, last = Checkpoints(run).pretrained(), Checkpoints(run).newest()
    rows = last.phase_state["online_rows"]
    assert len(rows) == last.step == sum(len(mixed(number)["rewards"]) for number in (1, 2, 3))
    assert last.phase_state["online_episodes"].unique().tolist() == list(range(9))
    reward, terminal, return_to_go, from_dataset = rows[:, -4:].T
    assert not from_dataset.any() and torch.equal(return_to_go[terminal > 0], reward[terminal > 0])
    assert return_to_go[0] == pytest.approx(reward.max() * 0.97 ** terminal.argmax())
    assert last.agent["critic_optimizer.step0"] == 10 + 3 * 12
    assert last.task == start.task and torch.equal(
        last.agent["standardize.std"], start.agent["standardize.std"]
    )
    assert torch.equal(last.agent["reference.weight0"], start.agent["critic.weight0"])
    ends = [line for line in read_metrics(run) if "round" in line]
    assert [line["round"] for line in ends] == [1, 2, 3] and "trust/fraction" in ends[0]

    seen = Reach().reset(seed=0)[0]
    actions = [o2o.load_policy(run, name)(seen) for name in ("round-1", "round-2", "round-3", "latest")]
    assert len(np.unique(actions, axis=0)) == 3 and np.array_equal(*actions[2:])
    assert "o2o finetune" in refusal("resume", "run", "online.steps=1000")


def test_the_report_and_the_status_show_rounds_and_errors_apart_from_scores(run):
    o2o.finetune(run, mixed(1))
    summary = o2o.finetune(run, log(2, seed=2), "replay=append")
    alone = o2o.write_report(run, "report")
    assert list(alone.tables) == list(alone.plots) == ["rounds", "held_out"] and not alone.warnings
    assert [line[:3] for line in alone.tables["rounds"].sections[0].lines] == [
        ["1", "3", "66.7"],
        ["2", "2", "100.0"],
    ]
    (errors,) = alone.tables["held_out"].records
    assert all(errors[key] == value for key, value in summary["held_out"].items() if key != "episodes")
    assert "Round 2 of run set replay=append." in Path("report/index.html").read_text()
    write_run("runs/scored")
    beside = o2o.read_report([run, "runs"])
    assert len(beside.rows) == 1 and "recorded success" in str(beside)
    assert re.search(r"finished +online (\d+)/\1, round 2 +no simulator", str(o2o.status(run)))


def test_the_policy_follows_the_rewards_of_a_round_either_way(run):
    columns, seen = log(10, seed=1, policy=noisy(1, skill=0)), Reach().reset(seed=0)[0]
    quick = ("rounds.updates=120", "checkpoint.every=999", "algo.actor.learning_rate=0.01", "replay=online")
    quick += ("algo.critic.learning_rate=0.01", "algo.penalty.weight=0", "task.accept=[rewards]")
    quick += ("algo.imitation.weight=0",)
    for sign in (1, -1):
        folder = shutil.copytree(run, f"paid{sign}")
        o2o.finetune(folder, columns | {"rewards": sign * columns["actions"][:, 0]}, *quick)
        assert sign * o2o.load_policy(folder)(seen)[0] > 1


@pytest.mark.parametrize("start", ["algo=sac", "init_from=run"])
def test_a_run_with_no_pretraining_of_its_own_takes_rounds(run, start):
    settings = [word for word in QUICK if not word.startswith("offline.")]
    o2o.train(*settings, BOUNDS, *BRIEF, start, "run_dir=other", data=log())
    o2o.finetune("other", mixed(1), data=log())
    assert final_state("other")["agent"]["critic_optimizer.step0"] == 12 + 10 * (start != "algo=sac")


def test_a_round_makes_updates_in_proportion_to_its_steps(run):
    (added,) = o2o.finetune(run, mixed(1), "rounds.updates_per_step=0.5")["rounds"]
    assert added["updates"] == round(added["transitions"] / 2)


@pytest.mark.parametrize(("step", "command"), [(1, "resume"), (15, "resume"), (15, "finetune")])
def test_a_killed_round_resumes_exactly(run, monkeypatch, step, command):
    o2o.finetune(run, mixed(1))
    start, name = final_state(run)["step"], saved("round.npz", mixed(2))
    shutil.copytree(run, "unbroken")
    o2o.finetune("unbroken", name, "replay.n_step=2")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Progress, "advance", lambda _, reached: 1 / (reached - start - step))
        o2o.finetune(run, name, "replay.n_step=2")
    assert "has not finished" in refusal("finetune", run, saved("other.npz", mixed(3)))
    main([command, "run", *[name, "replay.n_step=2"] * (command == "finetune")])
    assert same(final_state(run), final_state("unbroken")) and read_metrics(run) == read_metrics("unbroken")


def test_episodes_are_never_added_twice(run, pretrained, capsys):
    o2o.finetune(run, saved("first.npz", mixed(1)))
    before = contents(run)
    without_next = {name: column for name, column in mixed(1).items() if not name.startswith("next_")}
    for again in ("first.npz", saved("copy.npz", without_next), pretrained.parent / "demonstrations.npz"):
        o2o.finetune(run, again)
        assert "No round is added" in capsys.readouterr().out and contents(run) == before
    grown = o2o.finetune(run, joined(mixed(1), log(2, seed=5)))["rounds"][1]
    assert (grown["episodes"], grown["success"]) == (2, 1)


FAULTS = {
    "must be finite": lambda log: log | {"rewards": np.where(log["terminals"], np.nan, 0)},
    "outside the run's action bounds": lambda log: log | {"actions": 2 * log["actions"]},
    "lack goal": lambda log: {name: column for name, column in log.items() if "goal" not in name},
    "the actions have shape": lambda log: log | {"actions": log["actions"][:, :1]},
    "usual reward is -1": lambda log: log | {"rewards": log["rewards"] - 1},
    "cut off": lambda log: log,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_bad_file_changes_nothing(run, cause):
    before, file = contents(run), Path(saved("round.npz", FAULTS[cause](mixed(1))))
    if cause == "cut off":
        file.write_bytes(file.read_bytes()[:-200])
    assert cause in refusal("finetune", run, file) and contents(run) == before


@pytest.mark.parametrize(("factor", "offset"), [(1000, 0), (0.001, 0), (1, 50)])
def test_observations_in_other_units_change_nothing(run, factor, offset):
    before, columns = contents(run), mixed(1)
    columns |= {name: factor * columns[name] + offset for name in columns if "observations" in name}
    assert (
        "dataset's units" in refusal("finetune", run, saved("round.npz", columns)) and contents(run) == before
    )


@pytest.mark.parametrize(
    "word",
    [
        *("task.reward.span=1", "algo.standardize_observations=false", "algo.gamma=0.9", "offline.steps=20"),
        *(
            "algo.offline.critic.polyak=1",
            "algo.online._target_=o2o.agents.sac.SAC",
            "seed=1",
            "init_from=run",
        ),
    ],
)
def test_what_pretraining_settled_is_kept(run, word):
    before = contents(run)
    assert "A round can't change" in refusal("finetune", run, saved("round.npz", mixed(1)), word)
    assert contents(run) == before


def test_a_round_may_change_how_the_agent_learns_but_only_the_first_its_parts(run):
    o2o.finetune(run, mixed(1), "replay=online", "algo.beta=0", "algo.anchor_weight=1")
    last = read_metrics(run)[-1]
    assert last["trust/fraction"] == 0 and "actor/anchor_error" in last
    assert "only a first round" in refusal(
        "finetune", run, saved("next.npz", mixed(2)), "algo.anchor_weight=0"
    )


def test_a_round_that_diverged_gives_way_to_another(run):
    shutil.copytree(run, "sound")
    with pytest.raises(Diverged):
        o2o.finetune(run, mixed(1), "algo.critic.learning_rate=1e30")
    for folder in (run, "sound"):
        assert len(o2o.finetune(folder, mixed(1), "algo.critic.learning_rate=1e-3")["rounds"]) == 1
    assert same(final_state(run), final_state("sound"))


def test_success_is_read_from_the_flag_or_else_from_a_sparse_reward(run):
    unflagged = {name: column for name, column in mixed(2).items() if name != "success"}
    o2o.finetune(run, mixed(1) | {"success": 0 * mixed(1)["success"]})
    o2o.finetune(run, unflagged)
    shaped = {name: column for name, column in log(1, 3).items() if name != "success"}
    rounds = o2o.finetune(run, shaped | {"rewards": 0.5 * shaped["rewards"]})["rounds"]
    assert [each["success"] for each in rounds] == [0, pytest.approx(2 / 3), None]


def test_a_run_that_fine_tuned_in_a_simulator_goes_on_from_recordings():
    lent = {"data": log(), "env": make_reach}
    o2o.train(*QUICK, *BRIEF, "online.steps=7", "online.envs=3", "eval.episodes=1", "run_dir=run", **lent)
    simulated = final_state("run")
    summary = o2o.finetune("run", mixed(1), "replay.n_step=3", **lent)
    assert summary["final_score"] is not None and summary["regret"] is None
    assert o2o.read_report("run").tables["rounds"].records[0]["score"] == summary["final_score"]
    assert torch.equal(final_state("run")["phase"]["online_rows"][:7], simulated["phase"]["online_rows"])
    assert same(Checkpoints(Path("run")).named("round-0").agent, simulated["agent"])


def test_a_window_follows_a_recorded_episode_to_its_end():
    replay = make_replay(1, online_capacity=9, envs=2, device=CPU, recorded=5)
    for turn in range(4):
        replay.add(np.zeros(3), np.zeros(2), np.zeros(3), 10.0**turn, False, episode=turn % 2)
    replay.extend(make_rows(5)._replace(reward=torch.arange(1.0, 6)), torch.tensor([0, 0, 0, 1, 1]))
    batch = replay.gather(torch.tensor([1, 4, 5, 7, 8]), gamma=1, steps=3, chunk=True)
    assert batch.reward.tolist() == [101, 1000, 6, 3, 9] and batch.steps.tolist() == [2, 1, 3, 1, 2]


@pytest.mark.parametrize(
    "settings", [("algo=o2o", "algo.chunk=2"), ("algo=iql",), ("algo=fql",), ("algo=rebrac",)]
)
def test_a_loaded_policy_explores_from_its_seed(settings):
    o2o.train(*QUICK, BOUNDS, *BRIEF, *settings, "run_dir=run", data=log())
    o2o.finetune("run", mixed(1), data=log())
    seen, policies = (
        Reach().reset(seed=0)[0],
        [o2o.load_policy("run", explore=True, seed=n) for n in (1, 1, 2)],
    )
    first, again, other = ([policy(seen) for _ in range(2)] for policy in policies)
    assert np.array_equal(first, again) and not np.allclose(first, other) and not np.allclose(*first)
    assert first[0].shape == o2o.load_policy("run")(seen).shape and np.abs(first).max() <= 2


def test_an_exported_policy_explores_with_the_noise_that_it_is_given(run):
    o2o.finetune(run, mixed(1))
    main(["export", "run", "checkpoint=round-1", "explore=true"])
    stem, flat = "run/policy-round-1-exploring", np.random.default_rng(0).standard_normal((5, 4), np.float32)
    shape = json.loads(Path(f"{stem}.json").read_text())["noise"]["shape"]
    noise = np.random.default_rng(7).standard_normal((5, *shape), np.float32)
    expected = o2o.load_policy(run, explore=True, seed=7)({"at": flat[:, :2], "goal": flat[:, 2:]})
    onnx = onnxruntime.InferenceSession(f"{stem}.onnx").run(None, {"observation": flat, "noise": noise})[0]
    program = torch.export.load(f"{stem}.pt2").module()(torch.tensor(flat), torch.tensor(noise))
    assert np.stack([onnx, program]) == pytest.approx(np.stack([expected] * 2), abs=1e-5)
