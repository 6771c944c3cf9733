"""Whatever the way in, a setting is applied or refused."""

from pathlib import Path

import hydra
import pytest

import o2o
from o2o.cli.main import main
from o2o.common.nested import flatten
from o2o.runs.folder import RunFolder
from o2o.settings.files import CONFIG_DIR
from tests.support import TINY, TINY_ONLINE, read_metrics, refusal, settings_for, typed_settings

GLOBAL = "# @package _global_\n"


@pytest.fixture(autouse=True)
def fresh_settings():
    typed_settings.cache_clear()  # the same words name other files in each test


def write(name, text, **how):
    path = Path("conf", f"{name}.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, **how)


def experiment(text, **how):
    write("experiment/mine", text, **how)
    return "--config-dir", "conf", "+experiment=mine"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GLOBAL + "replay.n_step: 3\nalgo.beta: 10", {"replay.n_step": 3, "algo.online.beta": 10}),
        (GLOBAL + "algo:\n  critic.members: 3\n  beta: inf", {"algo.offline.critic.members": 3}),
        (
            GLOBAL + "algo.online.penalty: {weight: 2}",
            {"algo.online.penalty.weight": 2, "algo.offline.penalty.weight": 5},
        ),
        (GLOBAL + "seed:\n  by task.name: {'ant*': 1, 'arm point*': 2, '*': 3, else: 4}", {"seed": 2}),
        (GLOBAL + "seed:\n  by algo.chunk: {2: 1, else: {by report: {true: 7, else: 8}}}", {"seed": 7}),
        (GLOBAL + "replay: append\nreplay.n_step: 2", {"replay.mode": "append", "replay.n_step": 2}),
        (GLOBAL + "algo: iql\ntask: antmaze-umaze\npreset: cpu", {"algo.inverse_temperature": 0.3}),
        (GLOBAL + "wandb:\nalgo:\n  penalty:\nthreads:", {"wandb.project": "o2o", "threads": None}),
        ("---\n" + GLOBAL + "online.steps: 1e5", {"online.steps": 100_000}),
        ("# mine\n#@package _global_\n---\nwandb.project: 2026", {"wandb.project": "2026"}),
        (GLOBAL + "when:\n  preset=cpu: {seed: 1}\n  preset=cpu algo=iql: {seed: 2}", {"seed": 1}),
        ("", {"seed": 0}),
    ],
)
def test_an_experiment_file_is_read_as_it_was_meant(text, expected):
    settings = flatten(settings_for(*experiment(text)))
    assert {key: settings[key] for key in expected} == expected


def test_the_command_line_wins_over_the_file():
    own = experiment(GLOBAL + "replay: append\nalgo.beta: 10")
    settings = settings_for(*own, "replay=online", "algo.beta=20")
    assert (settings["replay"]["mode"], settings["algo"]["beta"]) == ("online", 20)


@pytest.mark.parametrize("how", [{"encoding": "utf-8-sig"}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
def test_a_file_saved_on_windows_reads_the_same(how):
    assert settings_for(*experiment(GLOBAL + "algo:\n  beta: 10\n", **how))["algo"]["online"]["beta"] == 10


def test_a_dotted_key_trains_and_is_recorded_as_on_the_command_line(finished_run):
    main(["train", *experiment(GLOBAL + "replay.n_step: 3\nalgo.beta: 10"), *TINY, "run_dir=file"])
    o2o.train(*TINY, "replay.n_step=3", "algo.beta=10", "run_dir=typed")
    assert read_metrics("file") == read_metrics("typed") != read_metrics(finished_run)
    origin, plain = RunFolder(Path("file")).origin(), RunFolder(finished_run).origin()
    assert origin == RunFolder(Path("typed")).origin()
    assert origin.overrides == plain.overrides | {"replay.n_step": 3, "algo.beta": 10}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GLOBAL + "algo:\n  betta: 10", "Did you mean algo.beta?"),
        (GLOBAL + "replay.nstep: 3", "Did you mean replay.n_step?"),
        (GLOBAL + "algo: iql\nalgo.penalty.weight: 5", "neither agent reads it"),
        (GLOBAL + "init_from: run\noffline.steps: 4000", "init_from takes the place"),
        (GLOBAL + "algo.beta: 1\nalgo: {beta: 2}", "algo.beta is set twice"),
        (GLOBAL + "algo.penalty: null", "algo.penalty is a group"),
        (GLOBAL + "replay: apend", "Did you mean append?"),
        (GLOBAL + "when:\n  preset=cpuu: {seed: 1}", "preset/cpuu.yaml"),
        (GLOBAL + "when:\n  preset=cpu: {algo: iql}", "can't be set under `when`"),
        (GLOBAL + "hydra.sweeper.params: {seed: '1,2'}", "Add -m"),
        (GLOBAL + "hydra: {mode: MULTIRUN, sweeper: {params: {algo.gamma: '0.9,1.5'}}}", "below 1"),
        (GLOBAL + "seed:\n  by task.name: {ant: 1}", "else: value"),
        (GLOBAL + "seed:\n  by task.nmae: {else: 1}", "task.nmae"),
        (GLOBAL + "preset.published: true", "can't be set"),
        (GLOBAL + "algo: [", "mine.yaml"),
        (GLOBAL + "- seed=1", "key: value"),
        ("seed: 1", "# @package _global_"),
    ],
)
def test_a_mistake_in_a_file_gets_one_line(text, cause):
    assert cause in refusal("train", *experiment(text))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("algo/mine", "defaults: [calql]\nalgo.widht: 1", "no setting algo.widht"),
        ("algo/mine", "defaults: [iql]\nalgo.penalty.weight: 1", "neither agent reads it"),
        ("preset/mine", "defaults: [cpu]\nalgo.critic.lr: 1", "no setting algo.critic.lr"),
        ("task/mine", "defaults: [custom]\ntask.rewards.scale: 1", "Did you mean task.reward.scale?"),
        ("task/mine", "defaults: [custom]\nalgo.gate: actor", "algo/o2o.yaml sets it later"),
        ("algo/cql", "algo.gamma: 0.5", "would not be read"),
    ],
)
def test_a_mistake_in_a_users_own_choice_gets_one_line(name, text, cause):
    write(name, GLOBAL + text)
    assert cause in refusal("train", "--config-dir", "conf", name.replace("/", "="))


@pytest.mark.parametrize("way", [("--config-dir", "conf"), ("hydra.searchpath=[file://conf]",)])
def test_python_finds_a_users_own_algorithm_as_the_command_line_does(way):
    write("algo/slow", GLOBAL + "defaults: [calql]\nalgo: {name: slow, critic.polyak: 0.001}")
    o2o.train(*way, "algo=slow", *TINY, "online.steps=0", "offline.steps=1", "run_dir=run")
    folder = RunFolder(Path("run"))
    assert folder.settings()["algo"]["critic"]["polyak"] == 0.001
    assert "algo.critic.polyak" not in folder.origin().overrides


def test_a_users_own_preset_sets_the_replay():
    write("preset/mine", GLOBAL + "defaults: [cpu]\nreplay.offline_ratio: 0.25")
    assert settings_for("-cd", "conf", "preset=mine")["replay"]["offline_ratio"] == 0.25


def test_a_sweep_in_a_file_is_refused_from_python():
    with pytest.raises(o2o.O2OError, match="command line"):
        o2o.train(*experiment(GLOBAL + "hydra.sweeper.params: {seed: '1,2'}"))


def test_a_users_own_recipe_yields_to_the_preset_and_not_to_the_maze():
    write("recipe/mine", GLOBAL + "task.reward: {scale: 2, shift: 0}\nalgo.critic.hidden: [8]")
    write("algo/mine", GLOBAL + "defaults: [calql, override /recipe: mine]\nalgo.name: mine")
    paper, cpu = (settings_for("-cd", "conf", "algo=mine", f"preset={name}") for name in ("paper", "cpu"))
    assert (paper["algo"]["critic"]["hidden"], cpu["algo"]["critic"]["hidden"]) == ([8], [64, 64])
    assert paper["task"]["reward"] == cpu["task"]["reward"] == {"scale": 2, "shift": 0, "span": 505}


@pytest.mark.parametrize("task", ["arm", "bare", "custom"])
@pytest.mark.parametrize("algo", ["o2o", "rlpd"])
def test_another_robot_inherits_nothing_from_the_mazes(task, algo):
    write("robot/arm", "# @package task\nmax_episode_steps: 50")
    write("task/arm", GLOBAL + "defaults: [override /robot: arm]\ntask.name: arm")
    write("task/bare", GLOBAL + "task.name: bare")
    settings = settings_for("--config-dir", "conf", f"task={task}", f"algo={algo}", "preset=paper")
    assert settings["task"]["reward"] == {"scale": 1, "shift": 0, "span": 500}
    assert settings["algo"]["penalty"]["target_gap"] is None
    if algo == "o2o":
        assert settings["algo"]["beta"] == "auto"
    else:
        assert settings["algo"]["backup"].items() >= {"members": 2, "entropy": True}.items()


def test_a_runs_own_config_repeats_it_and_takes_overrides(finished_run):
    again = ["train", "--config-path", str(finished_run), "--config-name", "config"]
    main([*again, "run_dir=again"])
    assert read_metrics("again") == read_metrics(finished_run)
    assert settings_for(*again[1:], "algo.beta=3")["algo"]["online"]["beta"] == 3


def test_a_run_records_the_pretraining_that_it_took_and_keeps_that_when_resumed(finished_run):
    o2o.train(*TINY, "algo=cql", "offline.n_step=2", "offline.steps=3", "online.steps=0", "run_dir=source")
    for steps in (1, 2):
        o2o.train(*TINY_ONLINE, "init_from=source", f"online.steps={steps}", "run_dir=run")
        Path("source/config.yaml").write_bytes((finished_run / "config.yaml").read_bytes())
    pretraining = RunFolder(Path("run")).origin().pretraining
    assert (pretraining.steps, pretraining.n_step, pretraining.agent["_target_"]) == (
        3,
        2,
        "o2o.agents.cql.CQL",
    )


def test_it_composes_inside_a_program_that_uses_hydra_and_leaves_that_alone():
    with hydra.initialize_config_dir(str(CONFIG_DIR), version_base="1.3"):
        assert settings_for("seed=77")["seed"] == 77
        assert hydra.compose("eval").checkpoint == "latest"
