"""A repair needs proof, and a refusal needs data that no ordinary environment gives."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from minari.data_collector import EpisodeBuffer

import o2o
from o2o.data.load import load_as_begun, load_dataset
from o2o.tasks.spaces import ActionBounds
from scripts.defects import NAMES, automatic_resets, done_as_terminals, interleaved_rows, without_next
from scripts.toy_envs import Windy
from tests.datasets import checked, spec_of, write_minari
from tests.support import SHORT, typed_settings


class Walk(gym.Env):
    """Ends at 1, which takes the expert just the ten steps that it has."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, bound=1.0, bonus=1.0, ends=True, start=(0, 0.05)):
        self.action_space = gym.spaces.Box(-bound, bound, (2,), np.float64)
        self.bonus, self.ends, self.start = bonus, ends, start

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.np_random.uniform(*self.start)
        return np.float32([self.x]), {}

    def step(self, action):
        self.x += 0.1 * action[0] + 0.003 * self.np_random.normal()
        is_there = bool(self.x > 0.95)
        return np.float32([self.x]), self.bonus * is_there - 0.1, self.ends and is_there, False, {}


def limited(kind, steps, *arguments, **options):
    return lambda: gym.wrappers.TimeLimit(kind(*arguments, **options), steps)


def record(make, policy, episodes=30, first_seed=0, stops=True):
    env, rows, random = make(), [], np.random.default_rng(first_seed)
    for seed in range(first_seed, first_seed + episodes):
        observation, is_over = env.reset(seed=seed)[0], False
        while not is_over:
            reached, reward, terminal, timeout, _ = env.step(action := policy(observation, random))
            rows.append((observation, reached, action, reward, terminal, timeout))
            observation, is_over = reached, timeout or (terminal and stops)
    return dict(zip(NAMES, map(np.array, zip(*rows, strict=True)), strict=True))


def to_the_goal(observation, random):
    return np.tanh(5 * (Windy.goal - observation) + 0.3 * random.normal(size=2))


def forwards(observation, random):
    return np.array([random.uniform(0.97, 1), 0])


def wanders(observation, random):
    return random.uniform(-1, 1, 2)


@functools.cache
def windy(kind, first_seed=0):
    return record(make := limited(Windy, 50, kind), to_the_goal, 40, first_seed), make


def assert_untouched(data, env):
    inspection = o2o.inspect(data=data, env=env)
    kept = inspection.dataset.transitions
    assert not inspection.problems
    assert np.array_equal(kept.raw_rewards, np.float32(data["rewards"]))
    assert np.array_equal(kept.terminals, data["terminals"])
    return inspection.dataset


@pytest.mark.parametrize("first_seed", [0, 1000])
@pytest.mark.parametrize("kind", ["respawns", "noisy"])
def test_respawns_and_reward_noise_keep_every_row_whatever_the_seeds(kind, first_seed):
    data, env = windy(kind, first_seed)
    assert assert_untouched(data, env).level() == {"eval/return": pytest.approx(data["rewards"].sum() / 40)}


def test_a_run_that_is_cut_at_each_respawn_keeps_its_rewards():
    data = record(limited(Windy, 400, "respawns"), to_the_goal, 1)
    assert_untouched(data | {"timeouts": data["rewards"] > 0}, limited(Windy, 50, "respawns"))


def test_recorded_seeds_dont_settle_what_the_global_generator_pays():
    data, _ = windy("lottery")
    episodes = []
    for seed, rows in enumerate(np.arange(500).reshape(10, 50)):
        observations = np.concatenate([data["observations"][rows[:1]], data["next_observations"][rows]])
        flags = {"terminations": data["terminals"][rows], "truncations": data["timeouts"][rows]}
        steps = {name: data[name][rows] for name in ("actions", "rewards")}
        episodes.append(EpisodeBuffer(observations=observations, infos={}, seed=seed, **steps, **flags))
    assert not checked(write_minari(episodes, spec_of("Lottery-v0"))).findings.failed


@pytest.mark.parametrize("bonus", [1, 0])
def test_success_on_the_last_step_stays_terminal(bonus):
    data = record(env := limited(Walk, 10, bonus=bonus), forwards)
    assert (data["terminals"] & data["timeouts"]).sum() == 30
    assert_untouched(data, env)
    assert_untouched(data | {"timeouts": np.zeros(300)}, env)


def test_a_reset_is_refused_and_not_dropped_where_that_would_cost_a_bonus():
    def policy(observation, random):
        return forwards(observation, random) * random.choice([1, 0.3], p=[0.95, 0.05])

    data = automatic_resets(record(env := limited(Walk, 10, ends=False), policy), None)
    inspection = o2o.inspect(data=data, env=env)
    assert "A reset poses as a step" in inspection.problems[0] and len(inspection.dataset.transitions) == 300


@pytest.mark.parametrize(("excess", "passes"), [(1, True), (1.002, False)])
def test_a_bound_may_be_rounded_to_float16(excess, passes):
    data = record(env := limited(Walk, 10, 0.3), lambda _, random: random.choice([-0.3, 0.3], 2), 6)
    stored = data | {"actions": (excess * data["actions"]).astype(np.float16)}
    assert stored["actions"].astype(float).max() > 0.30003
    assert (not o2o.inspect(data=stored, env=env).problems) == passes


@pytest.mark.parametrize("bound", [0.1, 0.3, 0.7, 1e-3, 123.456])
def test_actions_lie_inside_float64_bounds(bound):
    space = gym.spaces.Box(-bound, np.array([bound, 3 * bound]), dtype=np.float64)
    for unit in (-1, 1):
        action = ActionBounds.of(space).from_unit(np.full(2, unit, np.float32))
        assert space.contains(action) and action == pytest.approx(space.high if unit > 0 else space.low)


def test_printing_an_inspection_shows_every_failure():
    data, env = windy("slips")
    inspection = o2o.inspect(
        data=data | {"actions": 2 * data["actions"], "rewards": data["rewards"] - 1}, env=env
    )
    assert len(inspection.problems) >= 2 and all(cause in str(inspection) for cause in inspection.problems)
    assert "repaired nothing" not in str(inspection)


@pytest.mark.parametrize(
    "wrap",
    [
        gym.wrappers.NormalizeObservation,
        lambda env: gym.wrappers.TransformObservation(env, lambda x: x * np.float32([1, 57.3]), None),
        lambda env: gym.wrappers.TransformObservation(env, lambda x: x / 10, None),
        lambda env: gym.wrappers.TransformObservation(env, lambda x: x + 20, None),
    ],
)
def test_observations_in_other_units_are_refused(wrap):
    def policy(_, random):
        return to_the_goal(recorded.unwrapped.position, random)

    recorded = wrap((env := limited(Windy, 50, "slips"))())
    problems = o2o.inspect(data=record(lambda: recorded, policy), env=env).problems
    assert any("starts are nothing like the environment's" in cause for cause in problems)


@pytest.mark.parametrize("start", [(-2, 0.9), (0.6, 0.7), (-0.5, -0.5)])
def test_demonstrations_may_start_elsewhere(start):
    assert_untouched(record(limited(Walk, 40, start=start), forwards), limited(Walk, 40))


@pytest.mark.parametrize("offset", [0.03, 0.08])
def test_demonstrations_may_start_just_beside_the_environments_starts(offset):
    def beside():
        env = limited(Windy, 20, "teleports", wind=0)()
        env.unwrapped._respawn = lambda: setattr(env.unwrapped, "position", np.full(2, offset))
        return env

    assert_untouched(record(beside, to_the_goal, 16), limited(Windy, 20, "teleports", wind=0))


def test_an_action_space_that_dwarfs_the_data_is_refused_with_a_remedy_that_works():
    data = record(env := limited(Walk, 10, 100.0), wanders, 10)
    (cause,) = o2o.inspect(data=data, env=env).problems
    assert "runs from -100 to 100" in cause and "Narrow the environment's action_space" in cause
    assert_untouched(data, limited(Walk, 10))


@pytest.mark.parametrize(
    ("low", "high"), [([-0.05, -0.03], [0.05, 0.03]), (0.99, 1), ([0, -1e-3], [1, 1e-3])]
)
def test_small_one_sided_and_unused_actions_pass(low, high):
    env = limited(Walk, 8)
    assert_untouched(record(env, lambda _, random: random.uniform(low, high, 2), 10), env)


def test_episodes_of_one_step_that_continue_or_interleave_are_refused():
    data, env = windy("noisy")
    (cause,) = o2o.inspect(data=data | {"timeouts": np.arange(2000) % 50 >= 29}, env=env).problems
    assert "800 episodes last a step or two, and go on 1 row later" in cause
    assert (
        "If 4 environments ran side by side"
        in o2o.inspect(data=interleaved_rows(data, None), env=env).problems[0]
    )


@pytest.mark.parametrize("start", [(0.96, 2), (1, 1)])
def test_a_bandit_loads(start):
    env = limited(Walk, 5, start=start)
    data = record(env, lambda _, random: random.uniform(0, 1, 2), 200)
    assert assert_untouched(data, env).level() == {"eval/return": pytest.approx(0.9)}


def test_shuffled_rows_load_and_have_no_level():
    (data, env), order = windy("noisy"), np.random.default_rng(0).permutation(2000)
    assert assert_untouched({name: values[order] for name, values in data.items()}, env).level() == {}


@pytest.mark.parametrize("stored", [dict, without_next])
def test_runs_of_terminals_load_and_have_no_level(stored):
    data = record(env := limited(Walk, 16), forwards, stops=False)
    inspection = o2o.inspect(data=stored(data), env=env)
    assert not inspection.problems and inspection.dataset.level() == {}


def settings_for(data, env_id, *overrides):
    np.savez("data.npz", **data)
    return typed_settings("task=custom", "task.dataset=data.npz", f"task.env_id={env_id}", *overrides).task


def test_a_stored_run_keeps_its_rows_where_a_repair_was_withdrawn():
    data = record(limited(Windy, 50, "respawns"), to_the_goal, 10, first_seed=1000)
    goes_on = data["rewards"] == 0  # release 0.4.0 dropped the others
    then = {name: values[goes_on] for name, values in data.items()}
    begun = load_dataset(settings_for(then, "Respawns-v0")).transitions.fingerprint
    dataset = load_as_begun(settings := settings_for(data, "Respawns-v0"), 1, begun)
    assert dataset.transitions.fingerprint == begun and not dataset.findings.refused
    assert len(load_as_begun(settings, 1, "of other data").transitions) == 500


def test_a_stored_run_keeps_its_cleared_terminals():
    data = record(limited(Windy, 12, "slips"), to_the_goal, first_seed=1000)
    short = "task.max_episode_steps=12"
    begun = load_dataset(
        settings_for(data | {"terminals": data["terminals"] & ~data["timeouts"]}, "Slips-v0", short)
    )
    settings = settings_for(done_as_terminals(data, None), "Slips-v0", short)
    fingerprint = begun.transitions.fingerprint
    assert load_dataset(settings).transitions.fingerprint != fingerprint
    assert load_as_begun(settings, 1, fingerprint).transitions.fingerprint == fingerprint


def test_a_run_on_data_with_a_crash_resumes_and_its_policy_keeps_to_float64_bounds():
    data = record(env := limited(Walk, 8, 0.1), lambda _, random: random.uniform(-0.1, 0.1, 2), 20, 1000)
    data["rewards"][85] = -1e4
    summary = o2o.train(*SHORT, "online.steps=4", "run_dir=run", data=data, env=env)
    assert summary["reward"]["scale"] == pytest.approx(50, rel=1e-3)
    o2o.resume("run", "online.steps=6", data=data, env=env)
    task = o2o.load_policy("run").task
    assert task.reward(-1e4) == pytest.approx(-1000)
    assert env().action_space.contains(task.action.from_unit(np.ones(2)))
