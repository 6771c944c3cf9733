"""The example in the docs and the scripts run as written, at a tiny size."""

import functools
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import o2o
from o2o.cli.main import main
from tests.support import ROOT, SHORT, TINY, read_metrics


def test_the_new_algorithm_runs_and_shares_its_pretraining(capsys):
    page = (ROOT / "docs" / "new_algorithm.md").read_text()
    files = re.findall(r"^`([\w/.]+)`[^\n]*:\n\n```\w+\n(.*?)```", page, re.DOTALL | re.MULTILINE)
    assert len(files) == 2
    for name, text in files:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    main([*shlex.split(re.search(r"```sh\no2o (.*)", page)[1]), *TINY, "online.steps=8"])
    narrow, wide = (
        read_metrics(path.parent)[-1] for path in sorted(Path("sweeps/bound").glob("*/summary.json"))
    )
    assert wide["bound/margin"] > 3 * narrow["bound/margin"] > 0
    assert capsys.readouterr().out.count("shared pretraining") == 1


def test_the_recipe_for_recording_data_trains(monkeypatch):
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    monkeypatch.setattr(o2o, "train", functools.partial(o2o.train, *SHORT), raising=False)
    names = {}
    exec(program.replace("range(100)", "range(3)"), names)
    assert names["summary"]["dataset"]["transitions"] == 600 and not names["summary"]["dataset"]["repairs"]


def run_script(name, *overrides, **environment):
    brief = ("task.dataset=generated", "task.max_episode_steps=5", "offline.steps=2", "online.steps=2")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [ROOT / "scripts" / name, *SHORT, *brief, *overrides],
        env=os.environ | {"PATH": path} | environment,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.rpartition("The sweep has finished")[2]


# The data of a few trips to the goal from the cell beside it.
NEAR_THE_GOAL = ("task=antmaze-umaze", "task.collect.steps=300", "task.collect.starts=[[1,2]]")


def test_the_papers_table_is_one_command():
    table = run_script("paper_table.sh", *NEAR_THE_GOAL, "seed=0", "task.single_goal=true")
    assert "antmaze-umaze, single goal" in table
    assert all(re.search(rf"\b{algo}\b", table) for algo in ("calql", "cql", "iql", "o2o"))


def test_the_antmaze_table_is_one_command():
    small = ("algo.gait.steps=2", "hydra.launcher.n_jobs=1")
    table = run_script("antmaze_table.sh", *NEAR_THE_GOAL, *small, SEEDS="0", EPISODES="1")
    assert all(
        re.search(rf"\b{algo}\b", table) for algo in ("calql", "iql", "fql", "rebrac", "o2o", "cloning")
    )
    assert re.search(r"\| antmaze-umaze \| \d+ \(\d+\) \| 100 \(\d+\) \|", table)
