"""No step that never happened is trained on, and no reward that the environment wouldn't pay."""

import functools
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

from o2o import O2OError
from o2o.tasks.environment import EnvRecipe
from o2o.tasks.task import Task, TaskEnv
from scripts import defects
from scripts.toy_envs import CHANCY, TOYS, Toy
from tests.datasets import checked, edit_metadata, spec_of, write_minari

FILE = Path("data.npz")
POINT = "PointMaze_UMaze-v3"


class Sparse(Toy):
    def step(self, action):
        observation, reward, *rest = super().step(action)
        return observation, float(reward > -0.3), *rest


class Horizon(Toy):
    """Its own last step is terminal."""

    def reset(self, **options):
        self.count = 0
        return super().reset(**options)

    def step(self, action):
        self.count += 1
        return *super().step(action)[:2], self.count == 20, False, {}


class Line(gym.Env):
    """Steps along a line from near 0. Past 1 lies a goal, or a cliff that leads back to the start."""

    observation_space, action_space = gym.spaces.Box(-9, 9, (1,)), gym.spaces.Box(-1, 1, (1,))

    def __init__(self, kind):
        self.kind = kind

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0.0 if self.kind in ("noisy", "grid") else self.np_random.uniform(-0.02, 0.02)
        return np.float32([self.x]), {}

    def step(self, action):
        self.x += (
            0.25 * round(float(action[0])) * (self.x < 1) if self.kind == "grid" else 0.1 * float(action[0])
        )
        is_past, reward = self.x > 1, {"noisy": self.np_random.normal(), "grid": self.x}.get(self.kind, 0.0)
        if is_past and self.kind == "cliff":
            self.x, reward = 0.0, -10.0
        is_goal = is_past and self.kind == "goal"
        return np.float32([self.x]), reward + is_goal, is_goal, False, {}


for kind in ("goal", "cliff", "noisy", "grid"):
    gym.register(f"{kind.title()}Line-v0", f"{__name__}:Line", max_episode_steps=40, kwargs={"kind": kind})
for toy in (Sparse, Horizon):
    gym.register(
        f"{toy.__name__}Toy-v0",
        f"{__name__}:{toy.__name__}",
        max_episode_steps=20,
        kwargs=TOYS["BouncesAnywhere-v0"],
    )


@functools.cache
def rollouts(env_id, episodes=12, steps=None, seed=0):
    recipe = EnvRecipe(id=env_id, max_episode_steps=steps or gym.spec(env_id).max_episode_steps)
    task = Task.probe(recipe, defects.AS_THEY_ARE)
    return task, defects.roll_out(task, episodes, np.random.default_rng(seed))


@functools.cache
def maze_rollouts(idling=0):
    """Twelve trips to a goal in sight, each of which then stays there."""
    recipe = EnvRecipe(
        id=POINT, max_episode_steps=300, reset_options={"reset_cell": [1, 1], "goal_cell": [1, 3]}
    )
    env, rows = TaskEnv(task := Task.probe(recipe, defects.AS_THEY_ARE)), []
    for seed in range(12):
        observation, left = env.reset(seed), idling
        while left >= 0:
            action = (3 * (observation[-2:] - observation[:2]) - observation[4:6]).clip(-1, 1)
            step = env.step(action)
            left -= step.terminal
            rows.append((observation, step.observation, action, step.raw_reward, step.terminal, left < 0))
            observation = step.observation
    return task, dict(zip(defects.NAMES, map(np.array, zip(*rows, strict=True)), strict=True))


@functools.cache
def forwards(kind):
    task, random, rows = defects.task_of(f"{kind.title()}Line-v0"), np.random.default_rng(0), []
    env = TaskEnv(task)
    for seed in range(1000, 1020):
        observation, step = env.reset(seed), None
        while not (step and step.episode_over):
            step = env.step(action := random.uniform(0.2, 1, 1).astype(np.float32))
            ending = (step.terminal, step.episode_over and not step.terminal)
            rows.append((observation, step.observation, action, step.raw_reward, *ending))
            observation = step.observation
    return task, dict(zip(defects.NAMES, map(np.array, zip(*rows, strict=True)), strict=True))


def trained_on(task, columns, accept=()):
    dataset = defects.load(task, columns, FILE, accept)
    dataset.findings.raise_if_refused("data")
    return dataset


def test_three_maze_episodes_that_end_with_no_flag_leave_no_teleport():
    task, clean = maze_rollouts()
    lasts = np.flatnonzero(clean["timeouts"])[[2, 5, 9]]
    stored = {name: np.delete(values, lasts, 0) for name, values in defects.without_next(clean).items()}
    dataset = trained_on(task, stored)
    data = dataset.transitions
    assert data.counts() == {"transitions": len(stored["rewards"]) - 3, "episodes": 12, "terminals": 9}
    assert np.abs(data.next_observations - data.observations)[:, :2].max() < 0.1
    assert f"3 rows dropped where a reset posed as a step (rows {lasts[0] - 1}, " in dataset.notes[-1]


@pytest.mark.parametrize("keeps_next", [False, True])
def test_a_terminal_flag_on_every_step_at_the_goal_makes_no_episodes(keeps_next):
    (task, idling), (_, direct) = maze_rollouts(idling=30), maze_rollouts()
    data = trained_on(task, idling if keeps_next else defects.without_next(idling)).transitions
    assert data.counts() == {"transitions": len(direct["rewards"]), "episodes": 12, "terminals": 12}


def test_a_maze_whose_rewards_are_a_row_late_or_transformed_gets_its_own():
    task, clean = maze_rollouts(idling=30)
    right = trained_on(task, clean).transitions.fingerprint
    for rewards in (np.roll(clean["rewards"], 1), clean["rewards"] - 1, 10 * clean["rewards"] - 5):
        assert trained_on(task, clean | {"rewards": rewards}).transitions.fingerprint == right


def test_positions_inside_walls_are_refused_by_row():
    task, clean = maze_rollouts()
    moved = clean["observations"].copy()
    moved[7:9, :2] = 2.2
    with pytest.raises(O2OError, match=r"inside the walls of PointMaze_UMaze-v3, at rows 7, 8\."):
        trained_on(task, clean | {"observations": moved})


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "Reacher-v5"])
def test_a_next_observation_that_is_the_next_episodes_first_is_dropped(env_id):
    task, clean = rollouts(env_id, 20, 50)
    dataset = trained_on(task, defects.automatic_resets(clean, None))
    assert len(dataset.transitions) == 1000 - 19 and defects.holds_only_true_steps(dataset, clean)
    kept = trained_on(task, defects.automatic_resets(clean, None), accept=["resets"])
    assert len(kept.transitions) == 1000 and kept.findings.accepted == ["resets"]


def test_one_long_run_that_was_cut_into_episodes_loses_nothing():
    task, clean = rollouts("Pendulum-v1", 2)
    dataset = trained_on(task, clean | {"timeouts": np.arange(400) % 20 == 19})
    assert dataset.transitions.counts() == {"transitions": 400, "episodes": 20, "terminals": 0}


def test_episodes_with_no_flags_at_all_are_found():
    task, clean = rollouts("Pendulum-v1", 20, 50)
    stored = defects.without_next(clean) | {"timeouts": np.zeros(1000)}
    assert trained_on(task, stored).transitions.counts() == {
        "transitions": 980,
        "episodes": 20,
        "terminals": 0,
    }


def test_a_lone_jump_at_the_time_limit_is_a_reset():
    task, clean = rollouts("BouncesAnywhere-v0")
    stored = defects.without_next(clean) | {"timeouts": clean["timeouts"] & (np.arange(720) != 179)}
    assert trained_on(task, stored).notes[-1] == "1 rows dropped where a reset posed as a step (row 179)."


@pytest.mark.parametrize("env_id", ["BouncesAnywhere-v0", "Reacher-v5"])
def test_jumps_by_the_collectors_own_clock_are_refused_with_their_rows(env_id):
    task, clean = rollouts(env_id, 12, 23)
    stored = defects.without_next(clean) | {"timeouts": np.arange(276) % 46 == 45}
    with pytest.raises(O2OError, match=r"further than a step can take it, at rows 22, 68.*accept=\[resets\]"):
        trained_on(task, stored)


@pytest.mark.parametrize(("env_id", "steps"), [("Pendulum-v1", 50), ("Reacher-v5", None), ("Hopper-v5", 12)])
def test_done_stored_as_terminals_is_cleared_where_the_environment_goes_on(env_id, steps):
    task, clean = rollouts(env_id, 12, steps)
    data = trained_on(task, defects.done_as_terminals(clean, None)).transitions
    assert data.terminals.tolist() == clean["terminals"].tolist() and clean["timeouts"].sum() >= 3


def test_a_horizon_of_the_environments_own_stays_terminal():
    assert trained_on(*rollouts("HorizonToy-v0")).transitions.counts()["terminals"] == 12


def test_terminals_that_the_environment_does_not_have_or_that_the_data_lacks_are_refused():
    task, clean = rollouts("Reacher-v5", 12, 30)
    with pytest.raises(O2OError, match="Every episode that lasts 30 steps ends in a terminal"):
        trained_on(task, defects.done_as_terminals(clean, None))
    with pytest.raises(O2OError, match="through terminal after terminal"):
        trained_on(task, clean | {"terminals": np.arange(360) % 30 > 25})
    task, clean = rollouts("Hopper-v5")
    with pytest.raises(O2OError, match="where the data has no terminal"):
        trained_on(task, clean | {"terminals": clean["timeouts"], "timeouts": clean["terminals"]})


def test_rewards_that_are_a_line_of_the_environments_are_restored_and_late_ones_refused():
    task, clean = rollouts("Pendulum-v1", 20, 50)
    dataset = trained_on(task, clean | {"rewards": 10 * clean["rewards"] + 5})
    assert dataset.transitions.raw_rewards == pytest.approx(clean["rewards"], abs=1e-4)
    assert dataset.notes == ["1,000 rewards restored from 10r +5 to the environment's own."]
    with pytest.raises(O2OError, match="They are one row late"):
        trained_on(task, defects.late_rewards(clean, None))


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_dense_data_for_an_environment_that_pays_0_or_1_is_refused(is_shuffled):
    (task, _), (_, dense) = rollouts("SparseToy-v0"), rollouts("BouncesAnywhere-v0")
    order = np.random.default_rng(0).permutation(720) if is_shuffled else slice(None)
    with pytest.raises(O2OError, match=r"accept=\[rewards\]"):
        trained_on(task, {name: values[order] for name, values in dense.items()})


def test_late_rewards_show_across_resets_where_no_step_can_be_replayed():
    task, clean = rollouts("BouncesAnywhere-v0")
    with pytest.raises(O2OError, match="shifted by a row"):
        trained_on(task, defects.late_rewards(clean, None))


def test_door_data_that_pays_for_nearing_the_handle_is_refused_where_the_environment_pays_for_leaving_it():
    task, clean = rollouts("AdroitHandDoor-v1", 4, 10)
    assert not defects.is_troubled(trained_on(task, clean))
    reach = 0.1 * np.linalg.norm(clean["next_observations"][:, 35:38], axis=1)
    with pytest.raises(O2OError, match="another version of the environment"):
        trained_on(task, clean | {"rewards": clean["rewards"] - 2 * reach})


@pytest.mark.parametrize("kind", ["goal", "cliff", "noisy", "grid"])
def test_falls_back_to_the_start_and_random_rewards_are_no_defects(kind):
    assert not defects.is_troubled(trained_on(*forwards(kind)))


def test_kitchen_rollouts_pass_though_they_earn_nothing():
    task, clean = rollouts("FrankaKitchen-v1", 2, 15)
    assert not clean["rewards"].any() and not defects.is_troubled(trained_on(task, clean))


def test_a_policy_that_mostly_rests_still_shows_its_resets():
    task, clean = forwards("grid")
    assert defects.outcome(task, clean, defects.automatic_resets(clean, None), FILE) == "right"


def test_the_unpaid_step_of_a_vector_environments_reset_is_dropped():
    task, clean = forwards("goal")
    firsts = np.flatnonzero(clean["terminals"][:-1]) + 1
    between = {
        "observations": clean["next_observations"][firsts - 1],
        "next_observations": clean["observations"][firsts],
    }
    stored = {name: np.insert(values, firsts, between.get(name, 0), axis=0) for name, values in clean.items()}
    assert trained_on(task, stored).transitions.fingerprint == trained_on(task, clean).transitions.fingerprint


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda c: c | {"rewards": 10 * c["rewards"]}, "Where the data has 10, .* the environment pays 1"),
        (
            lambda c: c | {"terminals": c["timeouts"], "timeouts": c["terminals"]},
            "where the data has no terminal",
        ),
        (lambda c: c | {"next_observations": c["observations"]}, "copy each observation"),
        (lambda c: {k: np.concatenate([v, 0 * v[:9]]) for k, v in c.items()}, "Rows of zeros pad the data"),
    ],
)
def test_a_users_own_sparse_task_is_checked_too(spoil, cause):
    task, clean = forwards("goal")
    with pytest.raises(O2OError, match=cause):
        trained_on(task, spoil(clean))


def test_a_mazes_terminals_may_lack_their_next_observation_or_hold_a_reset_there():
    task, clean = maze_rollouts()
    following = np.where(
        clean["terminals"][:, None], np.roll(clean["observations"], -1, 0), clean["next_observations"]
    )
    following[-1] = clean["next_observations"][-1]
    bare = defects.without_next(clean)
    for stored in (
        clean | {"next_observations": following},
        bare | {"rewards": np.roll(clean["rewards"], 1)},
        bare | {"terminals": np.zeros(len(following))},
    ):
        data = trained_on(task, stored).transitions
        assert (len(data), data.terminals.sum(), data.raw_rewards.sum()) == (len(following), 12, 12)


def test_observations_stored_as_float16_replay():
    task, clean = rollouts("Hopper-v5")
    coarse = {name: clean[name].astype(np.float16) for name in ("observations", "next_observations")}
    assert not defects.is_troubled(trained_on(task, clean | coarse))


def seeded_minari(scale=1):
    env, episodes = gym.make("SparseToy-v0"), []
    for seed in range(100, 108):
        observations, steps = [env.reset(seed=seed)[0]], []
        for _ in range(20):
            action = (5 * (observations[-1][4:] - observations[-1][:2])).clip(-1, 1)
            observation, *outcome = env.step(action)
            observations.append(observation)
            steps.append((action, *outcome[:3]))
        actions, rewards, terminations, truncations = map(np.array, zip(*steps, strict=True))
        flags = {"terminations": terminations, "truncations": truncations, "infos": {}, "seed": seed}
        episodes.append(
            EpisodeBuffer(
                observations=np.array(observations), actions=actions, rewards=scale * rewards, **flags
            )
        )
    return write_minari(episodes, spec_of("SparseToy-v0"))


def test_episodes_that_record_their_seed_are_played_again_in_any_environment():
    dataset = checked(seeded_minari(scale=100))
    assert set(dataset.transitions.raw_rewards.tolist()) == {0, 1} and not dataset.findings.failed


def test_a_wrapper_that_alters_the_data_is_named():
    path = seeded_minari()
    edit_metadata(
        path, spec={"additional_wrappers": [{"name": "RecordVideo"}, {"name": "NormalizeObservation"}]}
    )
    assert "recorded through NormalizeObservation:" in checked(path).findings.failed["wrappers"]
    stacked = '{"type": "Box", "dtype": "float32", "shape": [2, 1], "low": [[0], [0]], "high": [[1], [1]]}'
    edit_metadata(
        path, spec={"additional_wrappers": [{"name": "FrameStackObservation"}]}, observation_space=stacked
    )
    with pytest.raises(O2OError, match=r"\(2, 1\).*recorded through FrameStackObservation"):
        checked(path)


def test_actions_slightly_out_of_bounds_are_clipped_once_that_is_accepted():
    task, clean = rollouts("Pendulum-v1", 20, 50)
    unclipped = np.where(np.abs(clean["actions"]) == 2, 1.02 * clean["actions"], clean["actions"])
    with pytest.raises(O2OError, match=r"by up to 1\.00% of its width.*clips them.*accept=\[actions\]"):
        trained_on(task, clean | {"actions": unclipped})
    accepted = trained_on(task, clean | {"actions": unclipped}, accept=["actions"])
    assert accepted.transitions.fingerprint == trained_on(task, clean).transitions.fingerprint


@pytest.mark.parametrize("env_id", [*TOYS, "Hopper-v5", "Reacher-v5", "FetchReach-v4"])
def test_contacts_wrapping_angles_and_changing_goals_raise_no_alarm(env_id):
    task, clean = rollouts(env_id, 6 if "Fetch" in env_id else 12)
    assert not defects.is_troubled(defects.load(task, defects.without_next(clean), FILE))


@pytest.mark.parametrize(("seed", "env_id"), list(enumerate(CHANCY)))
def test_respawns_slips_and_random_pay_raise_no_alarm(seed, env_id):
    task, clean = rollouts(env_id, 12, None, seed)
    assert not defects.is_troubled(
        defects.load(task, defects.without_next(clean) if seed % 3 else clean, FILE)
    )


@pytest.mark.parametrize(("env_id", "seed"), [("Pendulum-v1", 0), ("Pendulum-v1", 1), ("Reacher-v5", 2)])
def test_each_defect_planted_at_random_is_repaired_or_refused(env_id, seed):
    (task, clean), random = rollouts(env_id, 12, 50, seed), np.random.default_rng(seed)
    assert defects.outcome(task, clean, clean, FILE) == "right"
    for defect in defects.DEFECTS:
        stored = defect(clean, random)
        assert defects.outcome(task, clean, stored, FILE) != "missed", defect.__name__
    # The control: with the checks waved through, the same measure sees the damage.
    stored = defects.transformed_rewards(clean, random)
    assert not defects.holds_only_true_steps(defects.load(task, stored, FILE, ["rewards"]), clean)
