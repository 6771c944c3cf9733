from pathlib import Path

import pytest
import torch
import yaml

from o2o.cli.main import main
from o2o.common.nested import flatten
from o2o.training.experiment import Experiment
from tests.support import ALGORITHMS, composed, refusal, settings_for

PUBLISHED = {
    "algo.beta": 50,
    "algo.gate": "target",
    "algo.gamma": 0.99,
    "algo.batch_size": 256,
    "algo.critic_updates": 1,
    "algo.sampled_actions": 10,
    "algo.standardize_observations": False,
    "algo.critic.members": 5,
    "algo.critic.hidden": [256] * 5,
    "algo.critic.layer_norm": False,
    "algo.critic.output_scale": None,
    "algo.critic.learning_rate": 3e-4,
    "algo.critic.polyak": 0.005,
    "algo.actor.hidden": [256] * 3,
    "algo.actor.learning_rate": 1e-4,
    "algo.actor.cloning_weight": 0,
    "algo.offline.penalty.weight": 5,
    "algo.online.penalty.weight": 5,
    "algo.critic.precision": "auto",
    "algo.penalty.stride": 1,
    "algo.backup.stride": 1,
    "algo.penalty.temperature": 1,
    "algo.penalty.target_gap": 0.8,
    "algo.penalty.lowest_gap": -200,
    "algo.penalty.dual_learning_rate": 3e-4,
    "task.reward.scale": 10,
    "task.reward.shift": -5,
    "offline.steps": 1_000_000,
    "online.steps": 1_000_000,
    "replay.offline_ratio": 0.5,
    "eval.episodes": 100,
}


@pytest.mark.parametrize(
    "maze", ["umaze", "umaze-diverse", "medium-play", "medium-diverse", "large-play", "large-diverse"]
)
def test_antmaze_defaults_to_the_published_data_and_table(maze):
    settings = flatten(settings_for(f"task=antmaze-{maze}"))
    assert {key: settings[key] for key in PUBLISHED} == PUBLISHED
    assert settings["task.dataset"] == f"D4RL/antmaze/{maze}-v1"


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_baselines_get_what_the_cpu_preset_adds(algo):
    ours, theirs = (
        settings_for("task=antmaze-umaze", "preset=cpu", f"algo={name}") for name in ("o2o", algo)
    )
    shared = ["critic.hidden", "critic.output_scale", "actor.hidden", "actor.learning_rate", "batch_size"]
    shared += ["gamma", "gait.steps"]
    shared += (
        [] if algo in ("bc", "iql", "fql", "rebrac") else ["actor.cloning_weight"]
    )  # those clone by their losses
    assert all(flatten(theirs["algo"]["online"])[key] == flatten(ours["algo"])[key] for key in shared)
    assert theirs["algo"]["standardize_observations"] and theirs["algo"]["anchor_weight"]
    assert theirs["replay"]["n_step"] == theirs["offline"]["n_step"] == ours["replay"]["n_step"]


@pytest.mark.parametrize(
    ("task", "preset", "expected"),
    [
        ("pointmaze-medium", "cpu", (0.7, 10, 3e-3)),
        ("antmaze-umaze", "cpu", (0.9, 0.3, 5e-4)),
        ("antmaze-umaze", "cpu_flat", (0.7, 0.3, 5e-4)),
        ("pointmaze-medium", "paper", (0.9, 10, 3e-4)),
        ("antmaze-umaze", "paper", (0.9, 10, 3e-4)),
    ],
)
def test_iql_is_tuned_under_the_cpu_preset_only(task, preset, expected):
    algo = settings_for(f"task={task}", f"preset={preset}", "algo=iql")["algo"]["online"]
    assert (algo["expectile"], algo["inverse_temperature"], algo["actor"]["learning_rate"]) == expected


def test_disc_golf_appends_and_skips_pretraining_unless_told_otherwise():
    default = settings_for("algo=disc_golf")
    assert (default["replay"], default["offline"]["steps"]) == (
        {"mode": "append", "offline_ratio": None, "n_step": 1},
        0,
    )
    assert settings_for("algo=disc_golf", "replay=mix")["replay"]["offline_ratio"] == 0.5


@pytest.mark.parametrize("available", [True, False])
def test_auto_takes_cuda_where_there_is_one(monkeypatch, available):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(available))
    assert Experiment.of(composed()).device.type == ("cuda" if available else "cpu")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("trian", "Did you mean train?"),
        ("train algo.betta=3", "Did you mean algo.beta?"),
        ("train sed=3", "Did you mean seed?"),
        ("train algo=calql algo.beta=3", "no setting algo.beta with algo=calql"),
        ("train task=antmaze-umaz", "Did you mean antmaze-umaze?"),
        ("train -m task=antmaze-umaz seed=0,1", "Did you mean antmaze-umaze?"),
        ("train algo=cal_ql", "Did you mean calql?"),
        ("train algo.beta=-1", "beta must be at least 0"),
        ("train algo.beta=wide", "beta must be a number"),
        ("train algo.beta=nan", "beta must be a number"),
        ("train algo.gate=traget", "Did you mean target?"),
        ("train algo.critic.members=1", "critic.members must be at least 2"),
        ("train algo.critic.hidden=256", "algo.critic.hidden must be a list"),
        ("train algo.critic.hidden=[8,0]", "Each entry of algo.critic.hidden must be at least 1"),
        ("train algo.gamma=1", "gamma must be below 1"),
        ("train algo.critic=3", "algo.critic is a group"),
        ("train +algo.betta=3", "Did you mean algo.beta?"),
        ("train +task.noise=3", "no setting task.noise"),
        ("train +algo.online.noise=3", "noise"),
        ("train algo.online.betta=3", "Did you mean algo.online.beta?"),
        ("train algo=iql algo.penalty.weight=1", "no effect with algo=iql: neither agent reads it"),
        ("train algo=disc_golf algo.penalty.weight=99", "applies to pretraining, and offline.steps is 0"),
        ("train algo=disc_golf algo.penalty={weight:5}", "applies to pretraining"),
        ("train algo=sac algo.offline.batch_size=8", "applies to pretraining"),
        ("train offline.steps=0 offline.n_step=3", "applies to pretraining"),
        ("train init_from=run offline.steps=10", "init_from takes the place of pretraining"),
        ("train init_from=run algo=wsrl algo.penalty.weight=1", "init_from takes the place"),
        ("train algo.gamma=0.9 algo.online.gamma=0.8 algo.offline.gamma=0.8", "a value of its own"),
        ("train algo.online.penalty.wieght=0", "Did you mean algo.online.penalty.weight?"),
        ("train algo.online.penalty.weight=-1", "algo.online.penalty.weight must be at least 0"),
        ("train algo.online.entropy.initial_weight=2", "no effect"),
        ("train init_from=run algo.entropy.initial_weight=2", "init_from takes the place"),
        ("train algo=disc_golf algo.backup.members=1", "applies to pretraining"),
        ("train algo=iql algo.online.penalty.weight=1", "neither agent reads it"),
        ("train algo=wsrl algo.calibrate_online=false", "neither agent reads it"),
        ("train algo.penalty.members=6", "penalty.members must be at most 5"),
        ("train preset.published=true", "can't be set"),
        ("train algo.name=iql", "write algo=iql"),
        ("train hydra.run.dir=out", "Use run_dir"),
        ("train algo.online.n_step=3", "replay.n_step"),
        ("train algo.online._target_=json.loads", "not a subclass"),
        ("train algo.penalty=null", "algo.penalty is a group"),
        ("train replay=append replay.offline_ratio=0.2", "use replay=mix"),
        ("train task=custom task.goal=[1,1]", "applies to the named mazes"),
        ("train online.envs=0", "online.envs must be at least 1"),
        ("train online.envs=5000", "online.envs must be at most 1,024"),
        ("train report=maybe", "report must be true or false"),
        ("train --cfg job algo.betta=3", "Did you mean algo.beta?"),
        ("train --config-dir absent", "absent does not exist"),
        ("inspect algo.betta=3", "Did you mean algo.beta?"),
        ("train algo=sac algo.backup.members=3", "backup.members must be at most 2"),
        ("train algo=iql algo.expectile=1", "expectile must be below 1"),
        ("train task.change.open=[[0,1]]", "not an inner wall"),
        ("train task.change.close=[[1,1]]", "walls up the goal"),
        ("train task.change.close=[[2,3]]", "no way from the start [3, 1]"),
        ("train task.change.close=[2,3]", "written as [row,column]"),
        ("train task.change.actuators=0", "actuators must be above 0"),
        ("train -m algo=o2o,calql algo.beta=10", "no setting algo.beta with algo=calql"),
        ("train -m seed=0,1 algo.gate=target,actr", "Did you mean actor?"),
        ("train algo.beta=1 -m algo.check=slef", "Did you mean self?"),
        ("train robot=ant", "no setting robot"),
        ("train task=antmaze-umaze task.collect.noise=0.9", "Add task.dataset=generated"),
        ("train task=custom task.dataset=x.hdf5 task.env_id=./own:Env-v0", "Can't import"),
        ("train device=cpu cuda_graph=true", "needs a CUDA device"),
        ("train algo.penalty.stride=1000", "penalty.stride must be at most 64"),
        ("train ~seed", "can't be removed"),
        ("train algo.online.gamma=0.9", "algo.gamma"),
        ("train replay.offline_ratio=1.5", "replay.offline_ratio must be at most 1"),
        ("train replay.n_step=0", "replay.n_step must be at least 1"),
        ("train replay=append replay.n_step=101", "replay.n_step must be at most 100"),
        ("train online.steps=-1", "online.steps must be at least 0"),
        ("train online.steps=2.5", "online.steps must be a whole number"),
        ("train eval.every=0", "eval.every must be at least 1"),
        ("train eval=3", "eval is a group"),
        ("train seed=0,1", "multirun"),
        ("train seed", "seed"),
        ("train device=tpu", "device must be one of"),
        ("train device=cuda:99", "CUDA devices"),
        ("train task.goal=[0,0]", "wall"),
        ("train task=custom", "needs task.dataset"),
        ("train task.dataset=./absent.hdf5", "no such file"),
        ("train task=custom task.dataset=x.hdf5 task.env_id=absent:Env-v0", "Can't import absent"),
        ("eval nowhere", "not a run folder"),
        ("eval nowhere episodes=3", "Did you mean eval.episodes?"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(arguments, cause, capsys):
    assert cause in refusal(*arguments.split())
    assert not capsys.readouterr().err
    assert not [path for path in Path.cwd().rglob("*") if path.is_file() and path.name != "multirun.yaml"]


def test_a_setting_for_one_phase_leaves_the_other_alone():
    algo = settings_for("algo.online.penalty.weight=2")["algo"]
    assert (algo["offline"]["penalty"]["weight"], algo["online"]["penalty"]["weight"]) == (5, 2)


def test_steps_may_be_written_as_powers_of_ten():
    steps = settings_for("online.steps=1e6")["online"]["steps"]
    assert steps == 1_000_000 and isinstance(steps, int)


@pytest.mark.parametrize("command", ["train", "collect", "inspect", "eval"])
def test_help(command, capsys):
    with pytest.raises(SystemExit) as exit_:
        main([command, "--help"])
    assert exit_.value.code == 0
    assert f"o2o {command}" in capsys.readouterr().out


def test_the_printed_settings_are_those_that_would_run(capsys):
    main(["train", "--cfg", "job", "--resolve", "task=antmaze-umaze", "preset=cpu", "algo.online.beta=1"])
    algo = yaml.safe_load(capsys.readouterr().out)["algo"]
    assert (algo["beta"], algo["online"]["beta"], algo["entropy"]["learning_rate"]) == (50, 1, 5e-4)


def test_the_printed_settings_have_no_phases_value_that_a_typed_one_replaces(capsys):
    main(["train", "--cfg", "job", "--resolve", "algo.penalty.weight=7"])
    algo = yaml.safe_load(capsys.readouterr().out)["algo"]
    assert algo["penalty"]["weight"] == 7 and not algo["online"].get("penalty")
