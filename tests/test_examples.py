"""The scripts run as written, at a tiny size."""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path

from o2o.d4rl.catalogue import TASKS
from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from scripts import controller_success
from tests.d4rl_files import UMAZE, write_d4rl
from tests.support import ROOT, SHORT, typed_settings


def run_script(name, *overrides):
    brief = ("task.max_episode_steps=5", "offline.steps=2", "online.steps=2")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [ROOT / "scripts" / name, *SHORT, *brief, *overrides],
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.rpartition("The sweep has finished")[2]


def test_the_papers_table_is_one_command(monkeypatch):
    monkeypatch.setenv("D4RL_DATASET_DIR", "d4rl")
    write_d4rl(Path(os.environ["D4RL_DATASET_DIR"], TASKS[UMAZE].file_name))
    table = run_script("paper_table.sh", f"task={UMAZE}", "seed=0")
    assert f"{UMAZE} " in table and f"{UMAZE} on" not in table
    assert all(re.search(rf"\b{row}\b", table) for row in ("calql", "cql", "iql", "o2o", "beta=0"))
    assert len(list(Path("sweeps/paper-table/.pretraining").iterdir())) == 3  # CQL's, IQL's and Cal-QL's


def test_the_antmaze_script_asks_for_each_stored_run_once():
    """Its commands are only recorded: the paper's table shows that such a sweep runs."""
    for program in ("o2o", "python"):
        Path(program).write_text('#!/bin/sh\necho "$@"\n')
        Path(program).chmod(0o755)
    path = {"PATH": f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output([ROOT / "scripts" / "antmaze_table.sh"], env=path, text=True)
    asked = []
    for command in re.findall(r"^train --multirun (.*)", printed, re.MULTILINE):
        swept = dict(word.split("=") for word in command.split() if not word.startswith("hydra/"))
        for values in itertools.product(*(each.split(",") for each in swept.values())):
            job = typed_settings(*map("=".join, zip(swept, values, strict=True)))
            asked.append((job.task.name, job.task.single_goal, job.algo["name"], job.seed))
    runs = (RunFolder(run).settings() for run in readable(ROOT / "results" / "antmaze.zip").iterdir())
    stored = [(r["task"]["name"], r["task"]["single_goal"], r["algo"]["name"], r["seed"]) for r in runs]
    assert sorted(asked) == sorted(stored)


def test_the_controller_that_the_table_is_held_against_reaches_the_goal():
    assert controller_success.measure("antmaze-umaze", False, noisy=False, episodes=1).startswith("100 (")
