"""What resuming, sweeps, init_from and reports make of an edit to the user's own code."""

import importlib
import re
import shutil
import sys
from pathlib import Path

import gymnasium as gym
import pytest
import yaml

import o2o
from o2o.cli.main import main
from o2o.runs.folder import RunFolder
from tests.recordings import pendulum, pendulum_data, save_pendulum
from tests.support import SMALL_NETS, final_state, refusal, same

BRIEF = (*SMALL_NETS, "algo=calql", "device=cpu", "workers=1", "report=false", "eval.episodes=1")
BRIEF += ("online.steps_per_update=1",)
STEPS = ("offline.steps=2", "online.steps=2")
FILES = {
    "my_helper": "SCALE = 1.0\n",
    "my_agent": """
from o2o.agents.calql import CalQL

class Mine(CalQL):
    def actor_loss(self, batch):
        import my_helper
        loss, metrics = super().actor_loss(batch)
        return my_helper.SCALE * loss + 0.0, metrics
""",
    "my_other": "from o2o.agents.calql import CalQL\nclass Other(CalQL):\n    width = 1\n",
    "my_env": """
import gymnasium as gym
from gymnasium.envs.classic_control import PendulumEnv

class Swing(PendulumEnv):
    colour = "red"

gym.register("Swing-v0", "my_env:Swing", max_episode_steps=20, kwargs={"g": 10.0})
""",
}
MINE = ("algo.offline._target_=my_agent.Mine", "algo.online._target_=my_agent.Mine")
EDITS = {"my_agent": ("+ 0.0", "+ 1.0"), "my_helper": ("1.0", "2.0"), "my_env": ("red", "blue")}


def restart():
    for name in FILES:
        sys.modules.pop(name, None)
    gym.registry.pop("Swing-v0", None)
    importlib.invalidate_caches()


def edit(name, old=None, new=None):
    path = Path(f"{name}.py")
    path.write_text(path.read_text().replace(*EDITS[name] if old is None else (old, new)))
    restart()


@pytest.fixture(autouse=True)
def words(monkeypatch, own_working_folder):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        Path(f"{name}.py").write_text(text)
    restart()
    yield (*BRIEF, *save_pendulum()[:2], "task.env_id=my_env:Swing-v0")
    restart()


def sweep(*words):
    main(["train", "-m", *words, *STEPS, "run_dir=sweep"])


def rows(folder):
    return sorted((row.method, row.seeds) for row in o2o.read_report(folder).rows)


@pytest.mark.parametrize("name", EDITS)
def test_a_run_is_not_resumed_under_other_code(words, name):
    o2o.train(*words, *STEPS, *MINE, "run_dir=run")
    edit(name)
    for more in ([], ["online.steps=3"]):
        message = refusal("resume", "run", *more)
        assert f"another version of {name}." in message and "ignore_edits=true" in message
    assert final_state("run")["step"] == 2 and Path("run/summary.json").exists()


def test_an_ignored_edit_is_recorded_and_excuses_no_later_one(words):
    before = o2o.train(*words, *STEPS, *MINE, "run_dir=run")["code"]["online"]
    edit("my_agent", "class Mine(CalQL):", '# A remark.\n\nclass Mine(CalQL):\n    """And another."""\n')
    o2o.resume("run", "online.steps=3")
    edit("my_agent")
    o2o.resume("run", "online.steps=4", "ignore_edits=true")
    origin = RunFolder(Path("run")).origin()
    assert origin.code["online"].same_as == [before] and "ignore_edits" not in origin.overrides
    o2o.resume("run", "online.steps=5")
    edit("my_helper")
    assert "my_helper" in refusal("resume", "run", "online.steps=6")


def test_a_seed_is_added_to_a_sweep_only_if_the_edit_is_ignored(words, capsys):
    sweep(*words, *MINE, "seed=0")
    edit("my_agent")
    ending = refusal("train", "-m", *words, *STEPS, *MINE, "seed=1", "run_dir=sweep")
    assert (capsys.readouterr().err + ending).count("another version of my_agent") == 1
    assert len(list(Path("sweep").glob("[!.]*/"))) == 1
    assert "another version of my_agent" in o2o.status("sweep").jobs[1].cause
    sweep(*words, *MINE, "seed=1", "ignore_edits=true")
    sweep(*words, *MINE, "seed=0,1,2")
    assert len(list(Path("sweep").glob("*/config.yaml"))) == 3
    report = o2o.read_report("sweep")
    assert [row.seeds for row in report.rows] == [3] and "(ignore_edits)" in str(report)
    assert "code=" not in str(report) and "ignore_edits=" not in str(report)


@pytest.mark.parametrize("name", ["my_agent", "my_env"])
def test_reports_keep_versions_apart_until_the_edit_is_ignored(words, name):
    o2o.train(*words, *STEPS, *MINE, "run_dir=runs/a")
    edit(name)
    o2o.train(*words, *STEPS, *MINE, "run_dir=runs/b", "seed=1")
    report = o2o.read_report("runs")
    assert len({(row.task, row.method) for row in report.rows if "code=" in row.task + row.method}) == 2
    labels = [re.search(r"code=(\S+)", row.task + " " + row.method)[1].split("+") for row in report.rows]
    stored = [Path("runs", run, "summary.json").read_text() for run in "ab"]
    assert all(any(all(f'"{part}' in text for part in label) for text in stored) for label in labels)
    o2o.train(*words, *STEPS, *MINE, "run_dir=runs/c", "seed=2", "ignore_edits=true")
    assert sorted(seeds for _, seeds in rows("runs")) == [1, 2]
    o2o.resume("runs/a", "ignore_edits=true")
    assert [seeds for _, seeds in rows("runs")] == [3]


@pytest.mark.parametrize(("name", "is_shared"), [("my_helper", False), ("my_env", False), ("my_other", True)])
def test_a_stale_pretraining_is_not_shared(words, name, is_shared, capsys):
    classes = (MINE[0], "algo.online._target_=my_other.Other")
    sweep(*words, *classes, "replay=mix")
    edit(name, *EDITS.get(name, ("1", "2")))
    sweep(*words, *classes, "replay=online")
    assert ("shared pretraining" in capsys.readouterr().out) == is_shared
    assert all("code=" in row.task + row.method for row in o2o.read_report("sweep").rows)


def test_an_edit_to_one_job_leaves_the_others_alone(words):
    sweep(*words, "algo.online._target_=my_agent.Mine,my_other.Other", "seed=0")
    edit("my_helper")
    sweep(*words, "algo.online._target_=my_other.Other", "seed=0,1")
    assert [seeds for _, seeds in rows("sweep")] == [1, 2] and "code=" not in str(o2o.read_report("sweep"))


def test_code_that_left_no_checkpoint_may_be_mended(words):
    hand_over = "    def take_over(self, state):\n        if state['critic_optimizer.step0']:\n"
    edit("my_other", "    width = 1\n", hand_over + "            raise KeyError\n")
    settings = (*words, *STEPS, "algo.online._target_=my_other.Other", "run_dir=run")
    with pytest.raises(KeyError):
        o2o.train(*settings)
    edit("my_other", "raise KeyError", "super().take_over(state)")
    o2o.train(*settings)
    assert not RunFolder(Path("run")).origin().code["online"].same_as


def test_a_borrowed_pretraining_keeps_its_version(words):
    pretrained = o2o.train(*words, *MINE, "offline.steps=2", "online.steps=0", "run_dir=pre")["code"]
    child = (*words, "online.steps=2", "init_from=pre")
    edit("my_env")  # which no pretraining meets
    assert o2o.train(*child, MINE[1], "run_dir=a")["code"]["offline"] == pretrained["offline"]
    edit("my_helper")
    assert "pre ran another version of my_helper" in refusal("train", *child, MINE[1], "run_dir=b")
    o2o.train(*child, MINE[1], "run_dir=b", "seed=1", "ignore_edits=true")
    assert [seeds for _, seeds in rows(["a", "b"])] == [1, 1]


def test_pendulums_of_two_gravities_are_two_rows():
    for seed, g in enumerate([10.0, 2.0, 2.0]):
        settings = (
            *BRIEF,
            *STEPS,
            f"seed={seed}",
            f"run_dir=runs/{seed}",
            "task.accept=[replay,resets,rewards]",
        )
        o2o.train(*settings, data=pendulum_data(), env=lambda: pendulum(g=g))  # noqa: B023
    tasks = {row.task: row.seeds for row in o2o.read_report("runs").rows}
    assert tasks == {"factory/Pendulum, env.g=10": 1, "factory/Pendulum, env.g=2": 2}
    with pytest.raises(o2o.O2OError, match="with g=10, not 2"):
        o2o.resume("runs/0", "online.steps=3", data=pendulum_data(), env=lambda: pendulum(g=2))


def test_a_run_that_recorded_no_code_resumes_and_joins_its_seeds(words):
    sweep(*words, *MINE, "seed=0")
    (config,) = Path("sweep").glob("*/config.yaml")
    stored = yaml.safe_load(config.read_text()) | {"format_version": 5}
    del stored["origin"]["code"], stored["ignore_edits"]
    config.write_text(yaml.safe_dump(stored))
    sweep(*words, *MINE, "seed=0,1")
    report = o2o.read_report("sweep")
    assert [row.seeds for row in report.rows] == [2] and "before o2o recorded code" in str(report)
    o2o.resume(config.parent, "online.steps=3")


def test_a_run_resumes_in_another_folder_and_through_a_link(words, tmp_path, monkeypatch):
    Path("scratch/runs").mkdir(parents=True)
    Path("runs").symlink_to("scratch/runs")
    o2o.train(*words, *STEPS, *MINE, "run_dir=runs/a")
    spellings = {tmp_path: "runs/a", tmp_path / "scratch": tmp_path / "runs/a", tmp_path / "runs/a": "."}
    for steps, (folder, name) in enumerate(spellings.items(), 3):
        restart()
        monkeypatch.chdir(folder)
        monkeypatch.setenv("PWD", str(folder))
        o2o.resume(name, f"online.steps={steps}")
    monkeypatch.chdir(tmp_path)
    Path("moved").mkdir()
    for path in [*Path().glob("my_*.py"), "data.npz", "scratch/runs"]:
        shutil.move(path, "moved")
    restart()
    o2o.resume("moved/runs/a", "online.steps=6")
    assert final_state("moved/runs/a")["step"] == 6


KEEPING = """
import torch
from o2o.agents.calql import CalQL

class Other(CalQL):
    def __init__(self, **settings):
        super().__init__(**settings)
        {}

    def actor_loss(self, batch):
        loss, metrics = super().actor_loss(batch)
        {}
        return loss, metrics
"""


@pytest.mark.parametrize(
    ("start", "update"),
    [
        ("self.held = 0", "self.held += 1"),
        ("pass", "self.held = getattr(self, 'held', 0) + 1"),
        ("self.held = {'mean': torch.ones(())}", "self.held['mean'].lerp_(loss.detach(), 1e-3)"),
        ("self.held = None", "self.held = self.held or batch.reward.mean().item()"),
        ("self.held = torch.Generator()", "torch.rand((), generator=self.held)"),
        ("self.held = 0.0", "loss, self.held = loss * (1 + self.held), batch.reward.mean().item()"),
        ("self.held = False", "self.held = self.held or bool(self.actor_optimizer.steps_taken > 1)"),
    ],
)
def test_state_in_a_python_attribute_is_refused_by_name(words, start, update):
    Path("my_other.py").write_text(KEEPING.format(start, update))
    settings = (*words, *STEPS, "algo.online._target_=my_other.Other", "run_dir=run")
    assert "Other keeps state in held," in refusal("train", *settings)
    assert Path("run/config.yaml").exists() == ("steps_taken" in update)


def test_buffers_and_scratch_attributes_are_no_such_state(words):
    start = "self.register_buffer('count', torch.zeros(())); self.last, self.ones = 0.0, None"
    update = "self.count += 1; self.last, self.ones = loss.item(), self.ones or [1]; loss = loss * self.count"
    Path("my_other.py").write_text(KEEPING.format(start, update))
    for name, steps in (("run", 2), ("run", 4), ("unbroken", 4)):
        o2o.train(
            *words,
            STEPS[0],
            "algo.online._target_=my_other.Other",
            f"online.steps={steps}",
            f"run_dir={name}",
        )
    assert same(final_state("run"), final_state("unbroken"))
