"""Each value is traced to the place that set it."""

import re
from pathlib import Path

import o2o
from o2o.cli.main import main
from scripts import settings_reference
from tests.support import ROOT
from tests.test_settings_files import GLOBAL, experiment, write


def test_shipped_and_typed_values_name_their_places():
    traced = o2o.sources("seed=3", "algo.actor.hidden.0=7", {"eval": {"every": 9}})
    expected = {
        "seed": (3, "command line"),
        "eval.every": (9, "command line"),
        "algo.actor.hidden": ([7, 64], "command line"),
        "algo.gamma": (0.99, "configs/train.yaml"),
        "replay.mode": ("mix", "configs/replay/mix.yaml"),
        "task.reward.scale": (10, "configs/robot/maze.yaml"),  # which the point includes
        "algo.name": ("o2o", "configs/algo/o2o.yaml"),  # and not calql.yaml, which it includes
        "algo.beta": (100, "configs/preset/cpu/point/o2o.yaml"),
        "replay.n_step": (10, "configs/preset/cpu/point.yaml; when algo=calql"),
        "algo.entropy.learning_rate": (3e-3, "configs/train.yaml; follows algo.actor.learning_rate"),
        "algo.online.penalty.weight": (0, "configs/preset/cpu/point/o2o.yaml"),
    }
    assert {key: traced[key] for key in expected} == expected
    assert "algo.online.penalty.weight takes its place" in traced["algo.penalty.weight"].source


def test_a_users_files_are_traced_in_the_order_of_their_defaults_list():
    write("experiment/before", GLOBAL + "seed: 1\nlog.every: 1")
    write("experiment/after", "# @package eval\nepisodes: 2")
    own = experiment(
        GLOBAL + "defaults: [before, _self_, after]\nseed: 2\neval.episodes: 1\nalgo.penalty.weight: 7\n"
        "algo.gamma: {by task.name: {'point*': 0.5, else: 0.9}}\n"
        "when: {preset=cpu: {online.envs: 2}, preset=paper: {seed: 3}}"
    )
    traced, folder = o2o.sources(*own), Path("conf/experiment").resolve()
    expected = {
        "seed": (2, f"{folder}/mine.yaml"),
        "log.every": (1, f"{folder}/before.yaml"),
        "eval.episodes": (2, f"{folder}/after.yaml"),
        "algo.gamma": (0.5, f"{folder}/mine.yaml; follows task.name"),
        "online.envs": (2, f"{folder}/mine.yaml; when preset=cpu"),
        "algo.penalty.weight": (7, f"{folder}/mine.yaml"),
    }
    assert {key: traced[key] for key in expected} == expected
    assert "algo.online.penalty.weight" not in traced


def test_a_default_that_gives_way_is_printed_as_it_would_run(capsys):
    main(["train", "--sources", "algo.chunk=2"])
    lines = dict(re.split("  +", line) for line in capsys.readouterr().out.splitlines())
    assert lines["algo.chunk=2"] == "command line"
    assert lines["replay.n_step=1"].endswith("its 10 gave way to other settings")


def test_own_files_keep_the_combinations_of_those_they_include():
    for group, included in (("robot", "ant"), ("recipe", "iql"), ("preset", "cpu")):
        write(f"{group}/mine", GLOBAL + f"defaults: [{included}]")
    write("task/mine", GLOBAL + "defaults: [antmaze-umaze, override /robot: mine]")
    write("algo/mine", GLOBAL + "defaults: [iql, override /recipe: mine]")
    write("preset/cpu/mine", GLOBAL + "online.envs: 3")
    traced = o2o.sources("-cd", "conf", "task=mine", "algo=mine", "preset=mine")
    assert traced["algo.gait.steps"] == (20_000, "configs/preset/cpu/ant.yaml")
    assert traced["algo.anchor_weight"] == (10, "configs/preset/cpu/ant/iql.yaml")
    assert traced["online.envs"] == (3, str(Path("conf/preset/cpu/mine.yaml").resolve()))


def test_the_reference_is_current():
    page = (ROOT / "docs" / "settings.md").read_text()
    assert page == settings_reference.page(), "Run python scripts/settings_reference.py"
    assert "|`algo.gamma`|`0.99`|`float≥0,<1/auto`|" in page
