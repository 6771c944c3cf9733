"""Each tutorial is followed as it is printed, at a tiny size."""

import functools
import json
import re
import shlex
import sys
from pathlib import Path

import pytest

import o2o
from o2o.cli.main import main
from o2o.d4rl.catalogue import TASKS
from tests.d4rl_files import UMAZE, write_d4rl
from tests.support import ROOT, SMALL_NETS, read_metrics

# A fenced block, with the name of its file if the line before it gives one.
BLOCK = re.compile(r"(?:^`([\w/.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
INSTALLING = ("python -m venv .venv", "source .venv/bin/activate", "pip install .")
SMALL = (*SMALL_NETS, "device=cpu", "workers=1", "report=false", "offline.steps=4")
SIMULATED = (*SMALL, "online.steps=16", "eval.episodes=1", "task.max_episode_steps=8")


@pytest.fixture(autouse=True)
def readers_folder(own_working_folder, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    for module in Path().glob("*.py"):
        sys.modules.pop(module.stem, None)


def follow(page, sizes):
    """Saves the page's files, and runs its Python and its commands in order.

    A command also gets the overrides under each key of `sizes` that it contains. Returns the Python's names.
    """
    names = {}
    for file, language, text in BLOCK.findall((ROOT / "docs" / page).read_text()):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text)
        elif language == "python":
            exec(text, names)
        else:
            for line in text.replace("\\\n", "").splitlines():
                if line not in INSTALLING:
                    program, *words = shlex.split(line)
                    assert program == "o2o"
                    main(words + [word for key, more in sizes.items() if key in line for word in more])
    return names


def summary(run_dir):
    return json.loads(Path(run_dir, "summary.json").read_text())


def test_the_papers_table(monkeypatch):
    monkeypatch.setenv("D4RL_DATASET_DIR", "d4rl")
    write_d4rl(Path("d4rl", TASKS[UMAZE].file_name))
    sizes = {
        "o2o train": SIMULATED,
        "generated": [f"task={UMAZE}", "task.collect.steps=700"],
        " -m ": [f"task={UMAZE}", "seed=0"],
    }
    follow("tutorials/paper_table.md", sizes)
    assert "generated" in summary("runs/rehearsal")["dataset"]["name"] and Path("ant.mp4").stat().st_size
    assert [job.state for job in o2o.status("sweeps/paper-table").jobs] == ["finished"] * 5
    assert len(list(Path("sweeps/paper-table/.pretraining").iterdir())) == 3  # CQL's, IQL's and Cal-QL's
    assert all(Path(f"sweeps/paper-table/report/{name}.tex").exists() for name in ("results", "paired"))


def test_your_own_idea():
    sizes = {"o2o train": [*SIMULATED, "task.collect.steps=600"], " -m ": ["seed=0", "eval.early_every=8"]}
    follow("tutorials/own_idea.md", sizes)
    assert read_metrics("runs/first")[-1]["bound/margin"] > 0
    narrow, wide = (read_metrics(job)[-1] for job in sorted(Path("sweeps/bound").glob("*width*")))
    assert wide["bound/margin"] > 3 * narrow["bound/margin"] > 0
    assert len(list(Path("sweeps/bound/.pretraining").iterdir())) == 1
    assert Path("sweeps/bound/report/paired.md").read_text().count("| lower_bound width=") == 2


def test_your_own_robot_and_then_from_python(monkeypatch):
    sizes = {
        "o2o train": SMALL,
        "o2o finetune": ["rounds.updates=4"],
        "o2o eval": ["eval.episodes=1"],
        "runs/simulated": ["online.steps=8", "eval.episodes=1"],
    }
    follow("tutorials/your_robot.md", sizes)
    robot, simulated = summary("runs/robot"), summary("runs/simulated")
    assert robot["final_score"] is None and robot["held_out"]["episodes"] == 1
    assert [each["episodes"] for each in robot["rounds"]] == [30] and Path("runs/robot/policy.onnx").exists()
    assert simulated["score_is"] == "success" and not simulated["dataset"]["repairs"]

    monkeypatch.setattr(o2o, "train", functools.partial(o2o.train, *SIMULATED), raising=False)
    in_memory = follow("python.md", {})["summary"]
    assert in_memory["dataset"]["fingerprint"] == simulated["dataset"]["fingerprint"]
