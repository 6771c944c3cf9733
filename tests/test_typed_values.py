"""What the user sets for both phases reaches both, whatever a file holds for one of them."""

from pathlib import Path

import pytest
import torch

import o2o
from o2o import losses
from o2o.cli.train import check
from o2o.common.nested import flatten
from o2o.runs.folder import RunFolder
from o2o.settings.files import shipped_keys
from o2o.settings.phases import shared_key
from tests.support import TINY, composed, make_agent, make_batch, read_metrics, settings_for, typed_settings

WEIGHT, ONLINE_WEIGHT = "algo.penalty.weight", "algo.online.penalty.weight"
# For each setting that a shipped file gives one phase, a choice under which it does.
SPLIT = {
    WEIGHT: "algo=o2o",
    "algo.critic_updates": "algo=wsrl",
    "algo.sampled_actions": "algo=wsrl task=adroit preset=paper",
    "algo.critic_penalty": "algo=rebrac",
    "algo.actor_penalty": "algo=rebrac",
    "algo.actor.learning_rate": "algo=rebrac",
    "algo.critic.learning_rate": "algo=rebrac",
    "algo.critic.polyak": "algo=rebrac",
    "algo.penalty_halving_updates": "algo=rebrac preset=paper",
    "algo.actor_decay_steps": "algo=iql",
    "algo.imitation.weight": "algo=o2o task=custom",
}


def in_phases(key, *overrides):
    settings = flatten(settings_for(*overrides))
    return tuple(settings.get(key.replace("algo", f"algo.{phase}", 1)) for phase in ("offline", "online"))


@pytest.mark.parametrize("key", sorted(filter(None, set(map(shared_key, shipped_keys())))))
def test_a_typed_value_beats_each_shipped_one_for_a_phase(key):
    assert len(set(in_phases(key, *SPLIT[key].split()))) == 2
    assert in_phases(key, *SPLIT[key].split(), f"{key}=7") == (7, 7)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        (f"{WEIGHT}=5", (5, 5)),  # though it is the default
        ("algo.penalty={weight:7}", (7, 7)),
        (f"{ONLINE_WEIGHT}=2 {WEIGHT}=7", (7, 2)),
        (f"algo.offline.penalty.weight=2 {WEIGHT}=7", (2, 7)),
        (f"{WEIGHT}=7 ~algo.online.penalty", (7, 7)),
        ("algo.penalty.stride=2", (5, 0)),
    ],
)
def test_only_a_phases_typed_value_stands_against_it(overrides, expected):
    assert in_phases(WEIGHT, *overrides.split()) == expected


@pytest.mark.parametrize(
    ("choice", "text", "typed", "expected"),
    [
        ("+experiment=mine", f"{WEIGHT}: 7", (), (7, 7)),
        ("+experiment=mine", f"{WEIGHT}: 7\n{ONLINE_WEIGHT}: 2", (), (7, 2)),
        ("+experiment=mine", f"{WEIGHT}: 7", (f"{ONLINE_WEIGHT}=2",), (7, 2)),
        ("+experiment=mine", f"{ONLINE_WEIGHT}: 2", (f"{WEIGHT}=7",), (7, 7)),
        ("preset=mine", f"defaults: [cpu]\n{WEIGHT}: 7", (), (7, 7)),
        ("algo=mine", f"defaults: [o2o]\n{ONLINE_WEIGHT}: 2", (f"{WEIGHT}=7",), (7, 7)),
    ],
)
def test_the_users_files_beat_the_shipped_ones_and_yield_to_the_command_line(choice, text, typed, expected):
    typed_settings.cache_clear()
    path = Path("conf", f"{choice.lstrip('+').replace('=', '/')}.yaml")
    path.parent.mkdir(parents=True)
    path.write_text(f"# @package _global_\n{text}")
    assert in_phases(WEIGHT, "-cd", "conf", choice, *typed) == expected
    check(composed("-cd", "conf", choice, *typed))


def test_a_run_trains_with_it_records_it_and_resumes():
    o2o.train(*TINY, {WEIGHT: 7}, "online.steps=10", "run_dir=run")
    o2o.resume("run", "online.steps=20")
    folder = RunFolder(Path("run"))
    assert {line["phase"] for line in read_metrics("run") if "penalty/gap" in line} == {"offline", "online"}
    assert "penalty" not in folder.settings()["algo"]["online"]
    assert {k: v for k, v in folder.origin().overrides.items() if "penalty" in k} == {WEIGHT: 7}


def test_a_run_that_keeps_the_phases_apart_is_named_so_and_stays_so():
    o2o.train(*TINY, f"{WEIGHT}=7", f"{ONLINE_WEIGHT}=0", "online.steps=10", "run_dir=run")
    o2o.resume("run", "online.steps=20")
    assert {line["phase"] for line in read_metrics("run") if "penalty/gap" in line} == {"offline"}
    assert RunFolder(Path("run")).origin().overrides.items() >= {WEIGHT: 7, ONLINE_WEIGHT: 0}.items()
    assert in_phases(WEIGHT, "-cp", "run", "-cn", "config", f"{WEIGHT}=3") == (3, 3)
    with pytest.raises(o2o.O2OError, match="holds a run with"):
        o2o.resume("run", f"{WEIGHT}=7")


def test_calibrating_online_leaves_the_pretraining_the_same():
    assert in_phases("algo.calibrate_online", "algo.calibrate_online=false") == (True, False)


def test_another_class_for_a_phase_needs_no_shipped_argument_removed():
    agent = make_agent("algo.offline._target_=o2o.agents.cql.CQL", phase="offline")
    assert type(agent).__name__ == "CQL"


def test_a_halving_in_both_phases_starts_anew_online():
    offline, online = (
        make_agent("algo=rebrac", "algo.actor_penalty=8", "algo.penalty_halving_updates=1", phase=phase)
        for phase in ("offline", "online")
    )
    offline.update([make_batch()])
    online.take_over(offline.state_dict())
    assert (offline.current_actor_penalty(), online.current_actor_penalty()) == (4, 8)


def test_a_decayed_rate_does_not_rise_again():
    assert losses.cosine_decay(torch.tensor([5.0, 10, 20]), 10).tolist() == pytest.approx(
        [0.5, 0, 0], abs=1e-6
    )
