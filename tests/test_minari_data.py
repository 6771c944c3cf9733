import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import tests.own_env  # noqa: F401
from o2o import O2OError
from o2o.data import cache
from o2o.tasks.task import TaskEnv
from o2o.training.preparation import describe_problem
from tests.datasets import edit_metadata, episode, load, spaces_of, spec_of, write_minari

ENV = "Pendulum-v1"
FORMATS = ["hdf5", "arrow", "parquet"]


def pendulum(**options):
    return write_minari(
        [episode(ENV, [-1, -2, -3]), episode(ENV, [-4, -5], first=10)], spec_of(ENV), **options
    )


@pytest.mark.parametrize("data_format", FORMATS)
def test_rows_line_up_with_the_stored_episodes(data_format):
    data = load(pendulum(data_format=data_format)).transitions
    assert data.observations[:, 0].tolist() == [0, 1, 2, 10, 11]
    assert data.next_observations[:, 0].tolist() == [1, 2, 3, 11, 12]
    assert data.actions[:, 0].tolist() == [-1, 0, 1, -1, 1]  # stored in [−2, 2]
    assert data.raw_rewards.tolist() == [-1, -2, -3, -4, -5]
    assert data.counts() == {"transitions": 5, "episodes": 2, "terminals": 0}


@pytest.mark.parametrize("data_format", FORMATS)
def test_nested_observations_are_joined_by_name(data_format):
    stored = episode("Slider-v0", [1, 2], terminated=True)
    stored.observations["body"]["speed"][:] = 5
    stored.observations["target"][:] = 7
    dataset = load(write_minari([stored], spec_of("Slider-v0"), data_format=data_format))
    assert list(dataset.task.observation.parts) == ["body/position", "body/speed", "target"]
    assert dataset.transitions.observations.tolist() == [[0, 5, 7], [1, 5, 7]]
    assert dataset.transitions.actions.tolist() == [[-1], [1]]  # stored in [3, 5]
    assert dataset.transitions.terminals.tolist() == [False, True]


def test_custom_rewards_and_value_bounds_are_the_datas_own():
    dataset = load(pendulum(), "task.reward.span=null")
    assert dataset.task.reward(-3.0) == -3
    assert describe_problem(dataset, 0.9).value_range == pytest.approx((-50, -10))


@pytest.mark.parametrize("data_format", FORMATS)
def test_a_missing_observation_never_shifts_rows(data_format):
    short = episode(ENV, [-1] * 5, observations=np.zeros((5, 3), np.float32))
    with pytest.raises(O2OError, match=r"episode 1 .* 5 actions and 5 observations"):
        load(write_minari([episode(ENV, [-1]), short], spec_of(ENV), data_format=data_format))


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("observations", np.nan, "observations must be finite"),
        ("actions", np.inf, "actions must be finite"),
        ("rewards", -np.inf, "rewards must be finite"),
    ],
)
def test_bad_values_are_named_by_episode_field_and_step(field, value, cause):
    bad = episode(ENV, [-1] * 4)
    getattr(bad, field)[2] = value
    with pytest.raises(O2OError, match=f"episode 1 .*{cause}, but step 2 has"):
        load(write_minari([episode(ENV, [-1]), bad], spec_of(ENV)))


def test_steps_after_a_terminal_are_cut():
    stored = episode(ENV, [-1, -2, -3], terminations=np.array([False, True, True]))
    assert load(write_minari([stored], spec_of(ENV))).transitions.raw_rewards.tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("index", "space", "cause"),
    [
        (1, gym.spaces.Discrete(3), "discrete actions are not supported"),
        (0, gym.spaces.Box(0, 255, (64, 64, 3), np.uint8), "images are not supported"),
        (1, gym.spaces.Box(-1, 1, (1,)), r"actions lie in \[-1.0\] to \[1.0\]"),
        (1, gym.spaces.Box(-np.inf, np.inf, (1,)), "finite, distinct bounds"),
        (0, gym.spaces.Box(-1, 1, (4,)), r"observations are \(4,\)"),
    ],
)
def test_spaces_that_do_not_fit_are_refused_by_name(index, space, cause):
    spaces = list(spaces_of(ENV))
    spaces[index] = space
    with pytest.raises(O2OError, match=cause):
        load(write_minari([], spec_of(ENV), spaces=spaces, total_episodes=1, total_steps=1))


@pytest.mark.parametrize("data_format", FORMATS)
def test_nothing_named_in_the_metadata_is_imported(data_format, monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(Path.cwd())
    path = pendulum(data_format=data_format)
    wrapper = {"name": "Planted", "entry_point": "planted:Wrapper", "kwargs": None}
    planted = {"entry_point": "planted:Env", "additional_wrappers": [wrapper]}
    edit_metadata(path, spec=planted, observation_space=None, action_space=None)
    dataset = load(path)
    assert len(dataset.transitions) == 5
    assert "Recorded wrappers are not applied: Planted." in dataset.notes

    edit_metadata(path, spec={"id": "planted:Env-v0"})
    with pytest.raises(O2OError, match="not registered"):
        load(path)
    assert not Path("ran").exists()


def test_reference_scores_hold_only_at_their_own_time_limit():
    path = pendulum(ref_min_score=-1000, ref_max_score=-100)
    assert load(path).task.reference_returns == [-1000, -100]
    assert load(path, "task.max_episode_steps=50").task.reference_returns is None


def test_data_without_an_environment_may_be_given_one():
    path = pendulum(env_spec=None)
    assert not load(path).task.env.exists
    assert load(path, f"task.env_id={ENV}").task.env.max_episode_steps == 200


@pytest.mark.parametrize("inside", ["data", "data/main_data.hdf5", "data/metadata.json"])
def test_any_path_into_the_dataset_will_do(inside):
    assert len(load(pendulum() / inside).transitions) == 5


def test_metadata_saved_on_windows_reads_the_same():
    path = pendulum()
    clean, file = load(path).transitions.fingerprint, path / "data" / "metadata.json"
    file.write_text(json.dumps(json.loads(file.read_text()), indent=2), encoding="utf-8-sig", newline="\r\n")
    assert load(path).transitions.fingerprint == clean


def test_a_cut_off_file_is_named_as_such():
    file = pendulum() / "data" / "main_data.hdf5"
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(O2OError, match="cut off"):
        load(file)


@pytest.mark.parametrize("data_format", FORMATS)
@pytest.mark.parametrize("entry", [{"total_episodes": 1}, {"total_episodes": 3}, {"total_steps": 4}])
def test_metadata_that_miscounts_is_refused(entry, data_format):
    with pytest.raises(O2OError, match="metadata says"):
        load(pendulum(data_format=data_format, **entry))


def test_a_dataset_too_large_for_the_machine_is_refused_unread():
    path = pendulum(total_steps=10**13)
    (path / "data" / "main_data.hdf5").unlink()
    with pytest.raises(O2OError, match="GB of memory"):
        load(path)


def test_the_cache_follows_the_content_and_survives_damage(monkeypatch, tmp_path):
    monkeypatch.setenv("O2O_CACHE_DIR", str(tmp_path / "cache"))
    path = pendulum()
    first = load(path).transitions
    with monkeypatch.context() as patch:
        patch.delattr(cache, "read_steps")
        assert load(path).transitions.fingerprint == first.fingerprint

    (cached,) = cache.cache_folder().iterdir()
    cached.write_bytes(cached.read_bytes()[:300])
    assert load(path).transitions.raw_rewards.tolist() == first.raw_rewards.tolist()

    other = write_minari(
        [episode(ENV, [-1, -2, -9]), episode(ENV, [-4, -5], first=10)], spec_of(ENV), "other"
    )
    (other / "data" / "main_data.hdf5").replace(path / "data" / "main_data.hdf5")
    assert load(path).transitions.raw_rewards[2] == -9


@pytest.mark.parametrize(
    ("env_id", "has_success"), [("AdroitHandDoor-v1", True), ("FrankaKitchen-v1", False)]
)
def test_other_families_load_with_episodes_longer_than_their_limit(env_id, has_success):
    dataset = load(write_minari([episode(env_id, [0.5] * 9)], spec_of(env_id, max_episode_steps=4)))
    assert (len(dataset.transitions), dataset.task.env.max_episode_steps) == (9, 4)
    assert dataset.task.has_success == has_success
    assert TaskEnv(dataset.task).reset(0).shape == dataset.transitions.observations[0].shape
