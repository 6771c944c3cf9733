"""Run folders that released versions wrote. They are never regenerated: later releases must open them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

import o2o
from o2o.runs.folder import RunFolder
from tests.datasets import write_flat
from tests.support import MADE_UP, ROOT, TINY, final_state, learning_differences, read_metrics, refusal

PENDULUM = (
    *("task=custom", "task.dataset=flat.hdf5", "task.env_id=Pendulum-v1", "task.max_episode_steps=6"),
    *("algo.critic.hidden=[4]", "algo.actor.hidden=[4]", "algo.critic.members=2", "device=cpu"),
    *("offline.steps=5", "online.steps=8", "eval.episodes=2", "run_dir=run"),
    # The defaults of their day.
    *(
        "task.reward.span=null",
        "algo.critic.layer_norm=false",
        "algo.critic.output_scale=0.1",
        "offline.n_step=1",
    ),
    *("algo.penalty.weight=5", "algo.penalty.stride=1", "algo.beta=auto"),
    *(
        "algo.gamma=0.99",
        "algo.sampled_actions=4",
        "algo.critic.learning_rate=1e-3",
        "algo.critic.polyak=0.02",
    ),
    *("algo.imitation.weight=0", "algo.imitation.decay=0", "online.steps_per_update=1", "replay.n_step=1"),
    "eval.every=1000",
)
# The overrides that wrote each folder.
WRITTEN_BY = {
    "run-v1": (*PENDULUM, "algo.beta=50", "algo.optimism=compounding"),  # that release's defaults
    "run-v2": (*PENDULUM, "report=false"),
    "run-v3": (*PENDULUM, "report=false", "replay.n_step=3"),
    "run-v4": (*PENDULUM, "report=false", "offline.n_step=2", MADE_UP),
    "run-v5": (*PENDULUM, "report=false", "algo.backup.stride=2", MADE_UP),
}


def write_data():
    write_flat(rewards=-np.arange(8), timeouts=np.arange(8) % 4 == 3)


@pytest.mark.parametrize("name", WRITTEN_BY)
def test_it_evaluates_seeds_a_new_run_and_extends(name):
    shutil.copytree(ROOT / "tests" / "stored" / name, "run")
    write_data()
    offline, online = (line["eval/return"] for line in read_metrics("run"))
    assert o2o.evaluate("run")["score"] == pytest.approx(online, abs=1e-4)
    online_only = [word for word in WRITTEN_BY[name] if not word.startswith("offline.")]
    child = o2o.train(*online_only, MADE_UP, "init_from=run", "run_dir=child")
    assert child["offline_score"] == pytest.approx(offline, abs=1e-4)

    assert RunFolder(Path("child")).origin().pretraining.agent["_target_"] == "o2o.agents.calql.CalQL"
    assert o2o.read_report("run").rows[0].final.value == pytest.approx(online)

    rows = final_state("run")["phase"]["online_rows"]
    o2o.train(*WRITTEN_BY[name], "online.steps=10")
    assert final_state("run")["step"] == 10
    assert final_state("run")["phase"]["online_rows"][:6].equal(rows[:6])
    assert final_state("run")["phase"]["online_episodes"].tolist() == [0] * 6 + [1] * 4


@pytest.mark.parametrize("name", WRITTEN_BY)
def test_it_resumes_with_nothing_retyped(name):
    shutil.copytree(ROOT / "tests" / "stored" / name, "run")
    write_data()
    o2o.resume("run", "online.steps=10")
    assert final_state("run")["step"] == 10
    assert o2o.load_policy("run").task.reward.scale == 1


def test_a_run_is_not_resumed_under_a_default_that_has_changed():
    shutil.copytree(ROOT / "tests" / "stored" / "run-v1", "run")
    write_data()
    assert 'algo.optimism="compounding"' in refusal("train", *PENDULUM, "algo.beta=50", "online.steps=10")


@pytest.mark.parametrize("algo", ["o2o", "iql", "disc_golf"])
def test_the_flat_preset_is_what_earlier_ant_runs_had(algo):
    stored = RunFolder(ROOT / "tests" / "stored" / "ant-settings" / algo).settings()
    differences = learning_differences(stored, "task=antmaze-umaze", "preset=cpu_flat", f"algo={algo}")
    assert differences == ["algo.optimism"] * (algo == "disc_golf")


def test_disc_golf_from_before_it_had_a_second_output_resumes():
    o2o.train(*TINY, "algo=disc_golf", "algo.optimism=compounding", "online.steps=8", "run_dir=run")
    config = Path("run/config.yaml")
    stored = yaml.safe_load(config.read_text()) | {"format_version": 5}
    del stored["algo"]["optimism"], stored["origin"]["code"]
    config.write_text(yaml.safe_dump(stored))
    o2o.resume("run", "online.steps=10")
    assert final_state("run")["step"] == 10


def test_a_setting_that_a_stored_run_lacks_needs_no_migration(finished_run):
    shutil.copytree(finished_run, "run")
    config = Path("run/config.yaml")
    stored = yaml.safe_load(config.read_text())
    del stored["online"]["steps_per_update"], stored["algo"]["critic"]["precision"]
    config.write_text(yaml.safe_dump(stored))
    assert RunFolder(Path("run")).settings() == RunFolder(finished_run).settings()
    assert "steps_per_update=1, not 2" in refusal("train", *TINY, "online.steps_per_update=2", "run_dir=run")
