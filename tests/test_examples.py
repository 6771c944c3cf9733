"""What the scripts behind the docs' tables ask for."""

import itertools
import os
import re
import subprocess
from pathlib import Path

from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from scripts import controller_success
from tests.support import ROOT, learning_differences, typed_settings


def sweeps_of(script, *overrides):
    """The overrides of each. They are only recorded: a tutorial's test shows that such a sweep runs."""
    for program in ("o2o", "python"):
        Path(program).write_text('#!/bin/sh\necho "$@"\n')
        Path(program).chmod(0o755)
    path = {"PATH": f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output([ROOT / "scripts" / script, *overrides], env=path, text=True)
    assert re.search(r"^report sweeps/", printed, re.MULTILINE)
    return [command.split() for command in re.findall(r"^train --multirun (.*)", printed, re.MULTILINE)]


def test_the_papers_script_has_the_tutorials_sweeps_and_then_any_overrides():
    page = (ROOT / "docs" / "tutorials" / "paper_table.md").read_text().replace("\\\n", "")
    taught = [{*words.split(), "preset=paper"} for words in re.findall(r"o2o train -m (algo.*)", page)]
    sweeps = sweeps_of("paper_table.sh", "seed=7")
    assert [set(words[:-1]) for words in sweeps] == taught
    assert [words[-1] for words in sweeps] == ["seed=7"] * 2


def jobs_of(script):
    """The overrides of each."""
    for words in sweeps_of(script):
        swept = dict(word.split("=") for word in words if not word.startswith("hydra/"))
        for values in itertools.product(*(each.split(",") for each in swept.values())):
            yield tuple(map("=".join, zip(swept, values, strict=True)))


def test_the_d4rl_script_asks_for_the_stored_runs_with_their_settings():
    """A change of default would otherwise outdate the table in silence."""
    asked = list(jobs_of("d4rl_table.sh"))
    runs = [RunFolder(run).settings() for run in readable(ROOT / "results" / "d4rl-generated.zip").iterdir()]
    assert runs
    for run in runs:
        named = {f"task={run['task']['name']}", f"algo={run['algo']['name']}", f"seed={run['seed']}"}
        alike = [job for job in asked if named <= set(job)]
        assert alike
        if run["seed"] == 0:  # composing them all would be slow
            dropped = [] if run["offline"]["steps"] else ["algo.anchor_weight"]  # it needs pretraining
            assert any(learning_differences(run, *job) == dropped for job in alike)


def test_the_antmaze_script_asks_for_each_stored_run_once():
    jobs = (typed_settings(*job) for job in jobs_of("antmaze_table.sh"))
    asked = [(job.task.name, job.task.single_goal, job.algo["name"], job.seed) for job in jobs]
    runs = (RunFolder(run).settings() for run in readable(ROOT / "results" / "antmaze.zip").iterdir())
    stored = [(r["task"]["name"], r["task"]["single_goal"], r["algo"]["name"], r["seed"]) for r in runs]
    assert sorted(asked) == sorted(stored)


def test_the_controller_that_the_table_is_held_against_reaches_the_goal():
    assert controller_success.measure("antmaze-umaze", False, noisy=False, episodes=1).startswith("100 (")
