"""Environments as people write them: the contract, seeds, instances and scores."""

import random
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.envs.registration import EnvSpec

import o2o
from o2o.evaluation import episodes
from o2o.evaluation.policy import Policy
from o2o.runs.checkpoints import write_sealed
from o2o.schema import RewardTransform
from o2o.tasks import instances
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.instances import opened, why_not_side_by_side
from o2o.tasks.task import Task
from tests.datasets import episode, spec_of, write_minari
from tests.own_env import DRAWS, Slider
from tests.report_runs import write_run
from tests.support import MADE_UP, SHORT, final_state, read_metrics, refusal, same

QUICK = (*SHORT, "task=custom", "algo=calql", "offline.steps=1", "online.steps=24", "eval.every=7")
QUICK += (MADE_UP, "online.steps_per_update=6", "checkpoint.every=99", "log.every=99")


def on(env_id, like="Slider-v0", **metadata):
    """Settings for a short run, on data with the spaces of `like`."""
    if not Path(like).exists():
        write_minari([episode(like, [1, 2, 3])], spec_of(like), path=like, **metadata)
    return *QUICK, f"task.dataset={like}", f"task.env_id={env_id}"


def probe(env_id, score=None, steps=10, **kwargs):
    recipe = EnvRecipe(id=env_id, max_episode_steps=steps, kwargs=kwargs)
    return Task.probe(recipe, RewardTransform(scale=1, shift=0), score=score)


def evaluate(task, count=1, workers=1):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        policy = Policy(task, torch.nn.Linear(task.observation.size, task.action.size))
    with episodes.Evaluator(task, episodes=count, seed=0, workers=workers) as evaluator:
        return episodes.measure(task, evaluator.play(policy))


def training(run_dir):
    state = final_state(run_dir)
    return {"agent": state["agent"], "rows": state["phase"]["online_rows"]}


@pytest.fixture
def register(monkeypatch):
    def as_own(kind, **kwargs):
        spec = EnvSpec("Own-v0", kind, max_episode_steps=10, kwargs=kwargs)
        monkeypatch.setitem(gym.registry, spec.id, spec)
        return spec.id

    return as_own


def slider(**members):
    return type("Own", (Slider,), members)


def stepping(change):
    return slider(step=lambda env, action: change(*Slider.step(env, action)))


def resetting(change):
    return slider(reset=lambda env, seed, options: change(*Slider.reset(env, seed=seed)))


def fail(*_, **__):
    raise RuntimeError("no licence")


BREACHES = [
    (stepping(lambda o, r, t, _, i: (o, r, t, i)), "got 4.*five values"),
    (stepping(lambda *_: None), "five values"),
    (slider(reset=lambda env: Slider.reset(env)[0]), "argument 'seed'.*seed=None, options=None"),
    (slider(reset=lambda env, seed=None: Slider.reset(env)), "argument 'options'"),
    (resetting(lambda o, _: o), r"returns \(observation, info\)"),
    (resetting(lambda o, _: (o, None)), r"returns \(observation, info\)"),
    (resetting(lambda o, i: (o | {"target": np.zeros(2)}, i)), r"reset.*target have shape \(2,\)"),
    (resetting(lambda o, i: (o | {"target": [np.nan]}, i)), "reset.*not finite"),
    (stepping(lambda o, *rest: ({"body": o["body"]}, *rest)), "step.*lack target"),
    (stepping(lambda o, *rest: (o | {"target": ["far"]}, *rest)), "doesn't fit its observation_space"),
    (
        stepping(lambda o, *rest: ({"target": [[0]], "body": {"speed": [[0]], "position": [[0]]}}, *rest)),
        "leading axes",
    ),
    (stepping(lambda o, r, *rest: (o, np.array([r, r]), *rest)), "as the reward, not one number"),
    (stepping(lambda o, r, *rest: (o, None, *rest)), "None as the reward"),
    (stepping(lambda o, r, *rest: (o, np.inf, *rest)), "reward that is not finite"),
    (stepping(lambda o, r, t, *rest: (o, r, {"all": False}, *rest)), "as terminated, not a boolean"),
    (stepping(lambda o, r, t, _, i: (o, r, t, 0.5, i)), "0.5 as truncated"),
    (stepping(lambda *given: (*given[:4], [])), "as info, not a dict"),
    (slider(__init__=fail), r"Can't build.*RuntimeError: no licence \(test_environments.py, line"),
    (slider(reset=fail), "reset of Own-v0 fails: RuntimeError: no licence"),
    (slider(step=fail), "step of Own-v0 fails: RuntimeError: no licence"),
    (slider(action_space=None), "no action_space"),
]


@pytest.mark.parametrize(("kind", "cause"), BREACHES)
def test_a_breach_of_the_contract_is_named(register, kind, cause):
    with pytest.raises(o2o.O2OError, match=cause):
        probe(register(kind))


def test_a_breach_is_one_line_before_any_training(register):
    assert "five values" in refusal("train", *on(register(BREACHES[0][0])), "run_dir=run")
    assert not Path("run").exists()


def test_a_module_that_fails_on_import_is_one_line(monkeypatch):
    Path("unlicensed.py").write_text("raise RuntimeError('no licence')")
    monkeypatch.syspath_prepend(Path.cwd())
    assert "no licence (unlicensed.py, line 1)" in refusal("train", *on("unlicensed:Own-v0"))


@pytest.fixture(scope="module")
def plain_run(tmp_path_factory, private_folders):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("plain"))
        o2o.train(*on("Slider-v0"), "run_dir=run")
        return Path("run").resolve()


@pytest.mark.parametrize("name", ["Thrifty", "OneSeat", "Locked", "Unclosed"])
def test_a_run_equals_that_in_a_well_behaved_twin(plain_run, name):
    o2o.train(*on(f"{name}Slider-v0"), "run_dir=run")
    assert same(final_state("run"), final_state(plain_run))
    assert read_metrics("run") == read_metrics(plain_run)
    assert not Path("simulator.lock").exists()


def test_how_often_a_shared_simulator_is_evaluated_does_not_change_training(plain_run):
    o2o.train(*on("SharedSlider-v0"), "eval.every=3", "run_dir=run")
    assert same(training("run"), training(plain_run))


def test_an_unseeded_shared_simulator_leaves_no_false_rows():
    o2o.train(*on("UnseededSharedSlider-v0"), "eval.every=3", "run_dir=run")
    state = final_state("run")["phase"]
    rows, numbers = state["online_rows"], state["online_episodes"]
    position, action, reached = rows[:, 0], rows[:, 3], rows[:, 4]
    assert len(rows) == 24 and torch.allclose(reached, position + action, atol=1e-5)
    goes_on = numbers.diff() == 0
    assert goes_on.any() and torch.equal(position[1:][goes_on], reached[:-1][goes_on])


@pytest.mark.parametrize(
    ("name", "count", "cause"),
    [
        ("LateShared", 2, "changes what another does"),
        ("Unseeded", 2, "doesn't repeat itself"),
        ("TwoSeat", 3, "3 instances can't be open at once"),
        ("Waiting", 2, "one waits for another"),
        ("TwoSeat", 2, None),
        ("Windy", 9, None),
    ],
)
def test_instances_run_together_only_where_a_trial_shows_that_they_can(name, count, cause, monkeypatch):
    if name == "Waiting":
        monkeypatch.setattr(instances, "PATIENCE_SECONDS", 0)
    found = why_not_side_by_side(probe(f"{name}Slider-v0"), count)
    assert cause in found if cause else found is None


@pytest.mark.parametrize("declared", [True, False])
def test_an_environment_may_declare_whether_its_instances_are_independent(register, declared):
    env_id = register(
        slider(metadata={"render_modes": [], "independent_instances": declared}), repeatable=not declared
    )
    assert (why_not_side_by_side(probe(env_id)) is None) == declared


def test_workers_give_way_to_a_simulator_that_admits_one_process(register, monkeypatch):
    in_worker, refused = [], []

    def build(env):
        refused.extend(in_worker)
        return fail() if in_worker else Slider.__init__(env)

    def spread(_, job, groups):
        for number, seeds in enumerate(groups):
            in_worker[:] = [number] * (number == 1)
            yield job(seeds)
        in_worker.clear()

    task = probe(register(slider(__init__=build)))
    expected = evaluate(task, 32)
    monkeypatch.setattr(episodes, "WORTH_SPREADING_SECONDS", 0)
    monkeypatch.setattr(episodes.Workers, "map", spread)
    assert evaluate(task, 32, workers=2) == expected and refused == [1]


def disturb_global_generators(seed):
    random.seed(seed), np.random.seed(seed), torch.manual_seed(seed)
    random.gauss(0, 1), np.random.randn()  # each now holds a spare normal


def next_draws():
    return random.gauss(0, 1), random.random(), np.random.randn(2).tolist(), torch.rand(()).item()


@pytest.mark.parametrize("source", DRAWS)
def test_an_episode_follows_from_its_seed_whatever_it_draws_from(source):
    with opened(probe("WindySlider-v0", sources=[source]), 3) as envs:
        traces = [[env.reset(seed)] for env, seed in zip(envs, (1, 2, 1), strict=True)]
        for count in range(3):
            for env, trace in zip(envs, traces, strict=True):
                disturb_global_generators(count + id(env) % 1000)
                trace.append(env.step(np.zeros(1)).observation)
    assert np.array_equal(traces[0], traces[2]) and not np.array_equal(traces[0], traces[1])
    assert len(set(np.diff(traces[0], axis=0)[:, 0].round(4))) == 3


def test_a_run_on_global_generators_repeats_resumes_and_leaves_them_alone():
    settings = (*on("WindySlider-v0"), "online.envs=2")
    disturb_global_generators(1)
    untouched = next_draws()
    disturb_global_generators(1)
    summary = o2o.train(*settings, "run_dir=unbroken")
    assert o2o.evaluate("unbroken")["score"] == summary["final_score"]
    assert next_draws() == untouched
    for steps in (11, 24):
        resumed = o2o.train(*settings, "eval.every=3", f"online.steps={steps}", "run_dir=run")
    assert same(training("run"), training("unbroken")) and resumed["final_score"] == summary["final_score"]


@pytest.mark.parametrize("key", ["success", "is_success"])
@pytest.mark.parametrize("flag", [{"task": False}, 0.1, 2, "False", None, np.nan, np.array([False, False])])
def test_success_that_is_no_boolean_is_refused_with_a_way_on(key, flag):
    kwargs = {"steps": 3, "key": key, "flags": [0.0, 0.0, flag]}
    with pytest.raises(o2o.O2OError, match=rf'info\["{key}"\].*task.score=return'):
        probe("Reacher3-v0", **kwargs)
    assert evaluate(probe("Reacher3-v0", "return", **kwargs)) == {"eval/return": -3, "eval/length": 3}


@pytest.mark.parametrize("kind", [bool, int, float, np.bool_, np.float32, np.atleast_1d, torch.tensor])
def test_success_may_be_any_kind_of_0_or_1(kind):
    tasks = [probe("Reacher3-v0", steps=1, flags=[kind(value)]) for value in (0, 1)]
    assert [task.score(evaluate(task)) for task in tasks] == [0, 100]


@pytest.mark.parametrize(
    ("env_id", "kwargs", "measure"),
    [
        ("FetchReach-v4", {}, "final_success"),
        ("HandReach-v3", {}, "final_success"),
        ("AdroitHandDoor-v1", {}, "success"),
        ("PointMaze_UMazeDense-v3", {"continuing_task": True}, "success"),
        ("Reacher3-v0", {"goal": False}, "success"),
        ("Pendulum-v1", {}, "return"),
    ],
)
def test_each_task_has_its_own_measure(env_id, kwargs, measure):
    assert probe(env_id, steps=2, **kwargs).score_is == measure


@pytest.mark.parametrize("score", ["success", "final_success", "normalized_return"])
def test_a_score_that_cannot_be_measured_is_refused(score):
    with pytest.raises(o2o.O2OError, match=r"needs .*task\.score=return"):
        probe("Slider-v0", score)


def on_reacher():
    """Its goal is reached, and lost again before the last step."""
    return *on("Reacher3-v0", like="Reacher3-v0", ref_min_score=-4, ref_max_score=0), "online.steps=7"


def test_each_score_is_summarised_printed_and_reported_apart(capsys):
    expected = {"final_success": 0, "success": 100, "return": -3, "normalized_return": 25}
    summary = o2o.train(*on_reacher(), "run_dir=runs/own")
    assert (summary["score_is"], summary["regret"], summary["final_return"]) == ("final_success", 1, -3)
    assert read_metrics("runs/own")[-1]["train/final_success"] == 0
    output = capsys.readouterr().out
    assert "score 0.0 (return -3.0)" in output and "; return: offline -3.0, final -3.0" in output

    borrowing = [word for word in on_reacher() if not word.startswith("offline.")] + ["init_from=runs/own"]
    for score, value in list(expected.items())[1:]:
        summary = o2o.train(*borrowing, f"task.score={score}", f"run_dir=runs/{score}")
        assert (summary["score_is"], summary["offline_score"], summary["final_score"]) == (
            score,
            value,
            value,
        )
    assert o2o.evaluate("runs/return", "checkpoint=pretrained")["score"] == -3
    assert o2o.evaluate("runs/return", "task.score=success")["score"] == 100
    rows = o2o.read_report("runs").rows
    assert {row.score_is: row.final.value for row in rows} == expected
    assert all(row.task.endswith(f"score={row.score_is}") for row in rows)


def test_a_report_pools_runs_by_their_measure_however_it_was_chosen():
    write_run("runs/own", seed=0)
    write_run("runs/asked", changes={"task.score": "success"}, seed=1)
    write_run("runs/started", (), seed=2, finished=False)
    (row,) = o2o.read_report("runs").rows
    assert (row.score_is, row.seeds, row.unfinished) == ("success", 2, 1)


def test_a_goal_run_from_before_there_was_a_choice_keeps_its_score_at_any_step():
    o2o.train(*on_reacher(), "task.score=success", "run_dir=run")
    config = Path("run/config.yaml")
    config.write_text(config.read_text().replace("  score: success\n", ""))
    for path in Path("run/checkpoints").iterdir():
        stored = torch.load(path, weights_only=True)
        del stored["task"]["score_is"]
        write_sealed(path, stored)
    assert o2o.evaluate("run")["score"] == 100
    summary = o2o.train(*on_reacher(), "online.steps=9", "run_dir=run")
    assert (summary["score_is"], summary["final_score"]) == ("success", 100)
    assert o2o.read_report("run").rows[0].score_is == "success"
