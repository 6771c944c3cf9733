"""What the scripts behind the docs' tables ask for."""

import itertools
import os
import re
import subprocess
from pathlib import Path

from o2o.runs.archive import readable
from o2o.runs.folder import RunFolder
from scripts import controller_success
from tests.support import ROOT, typed_settings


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


def test_the_antmaze_script_asks_for_each_stored_run_once():
    asked = []
    for words in sweeps_of("antmaze_table.sh"):
        swept = dict(word.split("=") for word in words if not word.startswith("hydra/"))
        for values in itertools.product(*(each.split(",") for each in swept.values())):
            job = typed_settings(*map("=".join, zip(swept, values, strict=True)))
            asked.append((job.task.name, job.task.single_goal, job.algo["name"], job.seed))
    runs = (RunFolder(run).settings() for run in readable(ROOT / "results" / "antmaze.zip").iterdir())
    stored = [(r["task"]["name"], r["task"]["single_goal"], r["algo"]["name"], r["seed"]) for r in runs]
    assert sorted(asked) == sorted(stored)


def test_the_controller_that_the_table_is_held_against_reaches_the_goal():
    assert controller_success.measure("antmaze-umaze", False, noisy=False, episodes=1).startswith("100 (")
