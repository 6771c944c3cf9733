"""Whole runs, kept tiny."""

import json
from pathlib import Path

import pytest
import torch
import yaml

import o2o
from o2o.cli.main import main
from o2o.evaluation import episodes as evaluation
from o2o.runs.checkpoints import Checkpoints
from o2o.tasks.task import Task, TaskEnv
from tests.datasets import episode, spec_of, write_minari
from tests.support import (
    ALGORITHMS,
    MADE_UP,
    SHORT,
    TINY,
    TINY_ONLINE,
    final_state,
    read_metrics,
    refusal,
    run_command,
    same,
)


def test_the_run_folder(finished_run):
    assert {"config.yaml", "metrics.jsonl", "summary.json", "checkpoints"} <= {
        p.name for p in finished_run.iterdir()
    }
    assert "${" not in (finished_run / "config.yaml").read_text()
    assert yaml.safe_load((finished_run / "config.yaml").read_text())["algo"]["beta"] == 100

    lines = read_metrics(finished_run)
    assert [line["step"] for line in lines if line["phase"] == "offline"] == [8, 16, 20]
    assert [line["step"] for line in lines if line["phase"] == "online"] == [
        8,
        16,
        20,
        24,
        32,
        40,
        48,
        56,
        60,
    ]
    assert {"eval/success", "eval/return", "eval/length", "trust/fraction", "critic/std"} <= lines[-1].keys()

    summary = json.loads((finished_run / "summary.json").read_text())
    assert {"transitions", "episodes", "terminals"} <= summary["dataset"].keys()
    assert summary["versions"]["torch"] == torch.__version__
    names = sorted(path.name for path in (finished_run / "checkpoints").iterdir())
    assert names == ["online-0000000050.pt", "online-0000000060.pt", "pretrained.pt"]


def test_scores_and_regret_come_from_the_right_evaluations(monkeypatch):
    successes = iter([0.1, 0.3, 0.5, 0.6, 1.0])
    monkeypatch.setattr(
        "o2o.training.judges.measure", lambda *_, **__: {"eval/success": next(successes), "eval/return": 0}
    )
    summary = o2o.train(*TINY, "offline.steps=40")
    assert (summary["offline_score"], summary["final_score"]) == (30, 100)
    assert summary["regret"] == pytest.approx(0.3)


def test_it_says_what_will_run_and_how_it_goes(capsys):
    main(["train", *TINY])
    output = capsys.readouterr().out
    assert (
        output.index("o2o on pointmaze-umaze, preset=cpu")
        < output.index("device  cpu")
        < output.index("score")
    )
    assert "steps/s" in output and "left" in output
    assert [path.name for path in Path.cwd().iterdir()] == ["runs"]


@pytest.mark.parametrize("algo", ALGORITHMS)
@pytest.mark.parametrize("replay", ["mix", "append", "online"])
def test_every_algorithm_runs_with_every_replay_mode(algo, replay):
    o2o.train(
        *TINY, f"algo={algo}", f"replay={replay}", "online.steps=10", "online.warmup_steps=2", "run_dir=run"
    )
    assert "critic/q" in read_metrics("run")[-1]


@pytest.mark.parametrize(("offline", "online"), [(0, 20), (20, 0), (0, 0)])
def test_either_phase_may_be_empty(offline, online):
    summary = o2o.train(*TINY, f"offline.steps={offline}", f"online.steps={online}", "run_dir=run")
    assert {line["phase"] for line in read_metrics("run")} == {"offline" if offline else "online"}
    assert (summary["regret"] is None) == (online == 0)
    assert o2o.evaluate("run")["score"] == summary["final_score"]


def test_online_rows_bootstrap_at_the_limit_and_get_their_return_when_the_episode_ends():
    o2o.train(*TINY, "task.start=[3,1]", "run_dir=run")  # too far from the goal for 25 steps
    reward, terminal, return_to_go, _ = final_state("run")["phase"]["online_rows"][:, -4:].T
    assert (reward == -5).all() and not terminal.any()
    assert return_to_go.tolist() == pytest.approx([-500] * 50 + [-torch.inf] * 10)


def test_reaching_the_goal_is_terminal_even_on_the_last_step(finished_run):
    env = TaskEnv(Task.from_plain(Checkpoints(finished_run).newest().task))
    env.reset(0)
    for _ in range(24):
        assert not env.step(torch.zeros(2).numpy()).episode_over
    env.env.unwrapped.data.qpos[:] = env.env.unwrapped.goal
    assert env.step(torch.zeros(2).numpy())[1:] == (1.0, True, True, True)


def test_the_same_seed_gives_the_same_run_and_another_does_not(finished_run):
    o2o.train(*TINY, "run_dir=same")
    o2o.train(*TINY, "run_dir=other", "seed=1")
    assert read_metrics("same") == read_metrics(finished_run) != read_metrics("other")


def test_evaluating_logging_and_checkpointing_do_not_change_training(finished_run):
    o2o.train(*TINY, "eval.every=7", "eval.episodes=1", "log.every=3", "checkpoint.every=100", "run_dir=run")
    assert same(final_state("run")["agent"], final_state(finished_run)["agent"])


def test_init_from_equals_an_unbroken_run(finished_run):
    o2o.train(*TINY, "algo=calql", "online.steps=0", "run_dir=source")
    summary = o2o.train(*TINY_ONLINE, "init_from=source", "run_dir=run")
    assert same(final_state("run")["agent"], final_state(finished_run)["agent"])
    assert read_metrics("run")[1:] == [
        line for line in read_metrics(finished_run) if line["phase"] == "online"
    ]
    assert summary["pretraining"] == {"steps": 20, "seed": 0}


def test_init_from_takes_the_pretraining_not_the_fine_tuned_networks(finished_run):
    o2o.train(*TINY_ONLINE, f"init_from={finished_run}", "online.steps=0", "seed=3", "run_dir=run")
    pretrained = Checkpoints(finished_run).pretrained().agent
    assert torch.equal(final_state("run")["agent"]["reference.weight0"], pretrained["critic.weight0"])


@pytest.mark.parametrize(
    ("override", "cause"),
    [
        ("algo.critic.members=3", "algo.critic.members=5, not 3"),
        ("algo.gamma=0.9", "algo.gamma=0.99, not 0.9"),
        ("task.reward.scale=1", "trained on other rewards"),
        ("task.collect.seed=1", "other data"),
        ("init_from=nowhere", "no finished pretraining"),
    ],
)
def test_init_from_refuses_a_pretraining_that_does_not_fit(finished_run, override, cause):
    assert cause in refusal("train", *TINY_ONLINE, f"init_from={finished_run}", override, "run_dir=run")
    assert not Path("run").exists()


def test_eval_repeats_the_runs_own_figures(finished_run, capsys):
    main(["eval", str(finished_run)])
    result, lines = json.loads(capsys.readouterr().out), read_metrics(finished_run)
    assert (result["step"], result["eval/length"]) == (60, lines[-1]["eval/length"])
    pretrained = o2o.evaluate(finished_run, "checkpoint=pretrained", "eval.episodes=1")
    assert (pretrained["phase"], pretrained["step"], pretrained["episodes"]) == ("offline", 20, 1)


def test_eval_refuses_another_environment(finished_run):
    assert "was trained in PointMaze_UMaze-v3" in refusal("eval", finished_run, "task.env_id=Hopper-v5")


def test_success_reported_on_the_last_step_only_is_the_score():
    import tests.own_env  # noqa: F401

    path = write_minari([episode("JudgedSlider-v0", [1, 2])], spec_of("JudgedSlider-v0"))
    summary = o2o.train(*SHORT, MADE_UP, "task=custom", f"task.dataset={path}")
    assert (summary["score_is"], summary["final_score"]) == ("success", 100)


def test_the_loaded_policy_is_the_actors_mode(finished_run):
    state, policy = final_state(finished_run)["agent"], o2o.load_policy(finished_run)
    observation, _ = policy.task.env.make().reset(seed=0)
    x = torch.from_numpy(policy.task.observation.flatten(observation)) - state["standardize.mean"]
    x = x / state["standardize.std"]
    for layer in range(3):
        x = (x.relu() if layer else x) @ state[f"actor.weight{layer}"] + state[f"actor.bias{layer}"]
    assert policy(observation).tolist() == pytest.approx(x[:2].tanh().tolist(), abs=1e-6)


def test_a_users_own_environment_with_dense_rewards(monkeypatch):
    import tests.own_env  # noqa: F401

    episodes = [episode("Slider-v0", [1, 2, 3])] * 3
    path = write_minari(episodes, spec_of("Slider-v0"), ref_min_score=10, ref_max_score=30)
    code, output = run_command(
        "train",
        "task=custom",
        f"task.dataset={path}",
        "task.env_id=tests.own_env:Slider-v0",
        *SHORT,
        MADE_UP,
        "run_dir=run",
    )
    assert code == 0, output
    summary, last = json.loads(Path("run/summary.json").read_text()), read_metrics("run")[-1]
    assert (summary["final_score"], summary["regret"]) == (last["eval/return"], None)
    assert last["eval/normalized_return"] == pytest.approx(5 * (last["eval/return"] - 10))
    assert "eval/success" not in last

    # The folder names a module, which is imported only when the user names it too.
    assert "not registered" in run_command("eval", "run")[1]
    assert run_command("eval", "run", "task.env_id=tests.own_env:Slider-v0")[0] == 0

    monkeypatch.setattr(evaluation, "WORTH_SPREADING_SECONDS", 0)
    results = [o2o.evaluate("run", "eval.episodes=17", f"workers={count}") for count in (1, 2)]
    assert results[0] == results[1]


def test_pretraining_solves_the_point_maze_and_no_training_does_not():
    settings = (
        "device=cpu",
        "task.collect.steps=30000",
        "online.steps=0",
        "eval.episodes=20",
        "eval.every=9999",
    )
    assert o2o.train(*settings, "offline.steps=2000")["final_score"] >= 70
    assert o2o.train(*settings, "offline.steps=0")["final_score"] <= 20
