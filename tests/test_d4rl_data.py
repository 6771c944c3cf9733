"""D4RL's AntMaze v2 files, and whole runs on them."""

from pathlib import Path

import numpy as np
import pytest

import o2o
from o2o.d4rl.catalogue import TASKS
from o2o.runs.maps import Maps
from o2o.tasks.task import TaskEnv
from tests.d4rl_files import LENGTH, UMAZE, d4rl_columns, write_d4rl
from tests.support import ALGORITHMS, SHORT, refusal, settings_for

FILE = (f"task={UMAZE}", "task.dataset=data.hdf5")
BRIEF = (*SHORT, "task.max_episode_steps=10", "offline.steps=4", "online.steps=12")
MEDIUM = "antmaze-medium-play-v2"


def test_the_rows_terminals_and_returns_are_the_papers():
    columns = d4rl_columns()
    write_d4rl(
        columns={name: values[:-4] for name, values in columns.items()}
    )  # it stops within a trajectory
    found = o2o.inspect(*FILE)
    data, kept = found.dataset.transitions, np.flatnonzero(~columns["timeouts"][:-5])
    assert not found.problems and "0 to 1, of pieces of episodes" in str(found)
    for ours, theirs in (
        ("observations",) * 2,
        ("actions",) * 2,
        ("raw_rewards", "rewards"),
        ("terminals",) * 2,
    ):
        assert np.array_equal(getattr(data, ours), columns[theirs][kept])
    assert np.array_equal(data.next_observations, columns["observations"][kept + 1])
    assert data.episode_ends[:6].tolist() == [6, 7, 8, 13, 20, 40]
    returns = data.returns_to_go(found.dataset.task, 0.99)
    assert returns[3:9] == pytest.approx([-5.0495, -0.05, 5, 5, 5, -14.899], abs=1e-3)
    assert returns[13:] == pytest.approx(-500, abs=1e-3)


def test_a_terminal_is_the_files_own_whatever_the_row_pays():
    columns = d4rl_columns()
    columns["terminals"][[6, 7]] = False
    write_d4rl(columns=columns)
    data = o2o.inspect(*FILE).dataset.transitions
    assert np.flatnonzero(data.terminals).tolist() == [5, 12] and data.raw_rewards.sum() == 4


def test_no_fine_difference_stops_a_file():
    columns = d4rl_columns(softness=1.5)  # another simulator's contacts
    columns["observations"][30:33, :2] = [0, 4]  # thrown onto a wall
    columns["actions"][40, 0] = 1.01
    write_d4rl(columns=columns)
    assert not o2o.inspect(*FILE).problems


def shifted_timeouts():
    columns = d4rl_columns()
    return columns | {"timeouts": np.roll(columns["timeouts"], 7)}


def unrewarded(columns):
    return columns | {"rewards": 0 * columns["rewards"], "terminals": 0 * columns["terminals"]}


def changed(name, change):
    return lambda: (columns := d4rl_columns()) | {name: change(columns[name])}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (lambda: d4rl_columns(MEDIUM), "rewards lie in cell [6, 6]"),
        (lambda: unrewarded(d4rl_columns(MEDIUM, ((2, 1), (2, 2)))), "inside the walls"),
        (lambda: d4rl_columns(gear=150), "another robot"),
        (changed("observations", lambda values: values[:, 2:]), "another robot"),
        (changed("actions", lambda values: values[:, :6]), "another robot"),
        (changed("actions", lambda values: values[:-9]), "actions has 138 rows"),
        (changed("rewards", lambda values: values - 1), "must be 0 or 1"),
        (shifted_timeouts, "v0 files"),
    ],
)
def test_another_file_gets_one_line(columns, cause):
    write_d4rl(columns=columns())
    line = refusal("train", *FILE, *BRIEF)
    assert cause in line and len(line) < 400


def test_a_file_that_is_cut_off_or_of_another_task_gets_one_line():
    whole = write_d4rl().read_bytes()
    Path("data.hdf5").write_bytes(whole[: len(whole) // 2])
    assert "cut off" in refusal("inspect", *FILE)
    diverse = write_d4rl(TASKS["antmaze-umaze-diverse-v2"].file_name)
    assert "task=antmaze-umaze-diverse-v2" in refusal("inspect", f"task={UMAZE}", f"task.dataset={diverse}")
    assert f"Use task={UMAZE}" in refusal("inspect", "task=antmaze-umaze", f"task.dataset={UMAZE}")
    assert f"task={UMAZE}" in refusal("inspect", "task=antmaze-umaze-v0")


def test_it_is_downloaded_to_where_d4rl_keeps_it_and_a_failure_leaves_nothing(monkeypatch):
    monkeypatch.setenv("D4RL_DATASET_DIR", "home/datasets")
    monkeypatch.setenv("O2O_D4RL_URL", Path("remote").absolute().as_uri())
    name = "Ant_maze_u-maze_noisy_multistart_False_multigoal_False_sparse_fixed.hdf5"
    assert "task.dataset=generated" in refusal("inspect", f"task={UMAZE}").partition("download")[2]
    whole = (remote := write_d4rl(Path("remote", name))).read_bytes()
    for broken in (whole[:-100], b"<html>Sign in</html>"):
        remote.write_bytes(broken)
        assert "not a whole" in refusal("inspect", f"task={UMAZE}")
    assert not Path("home").exists()
    remote.write_bytes(whole)
    o2o.inspect(f"task={UMAZE}")
    remote.unlink()
    assert [path.name for path in Path("home/datasets").iterdir()] == [name]
    for words in ([f"task={UMAZE}"], ["task=custom", f"task.dataset={UMAZE}"]):
        assert len(o2o.inspect(*words).dataset.transitions) == 7 * (LENGTH - 1)


def test_a_changed_maze_is_mapped_filmed_and_reported():
    write_d4rl()
    change = ("task.change.open=[[2,1]]", "task.change.close=[[2,3]]", "task.change.actuators=0.5")
    summary = o2o.train(*FILE, *BRIEF, *change, "run_dir=run")
    assert summary["reward"] == {"scale": 10, "shift": -5} and summary["score_is"] == "success"
    walls = TaskEnv(o2o.load_policy("run").task).env.unwrapped.maze_map
    assert walls[2] == [1, 0, 1, 1, 1]
    with np.load(sorted(Maps(Path("run")).folder.iterdir())[-1]) as drawn:
        assert drawn["walls"][2].tolist() == walls[2]
        assert drawn["visits"][3:6, 3:6].sum() == 20  # two episodes, in the start's cell
        assert drawn["goal"].tolist() == [3.6875, 1.6875]
    assert o2o.evaluate("run", "video=ant.gif")["score"] == 0 and Path("ant.gif").stat().st_size
    # Other data than the benchmark's never goes by its bare name.
    assert o2o.read_report("run").tasks[0].label.startswith(f"{UMAZE} on data.hdf5, changed walls")


def test_a_gait_can_be_steered_there_too():
    write_d4rl()
    o2o.train(
        *FILE, *BRIEF, "preset=cpu", "algo.gait.steps=3", "algo.octaves=0", "online.envs=2", "run_dir=run"
    )
    assert o2o.load_policy("run")(np.zeros(29)).shape == (8,)


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_the_cpu_preset_drives_the_joints_alike_for_every_algorithm(algo):
    ours, theirs = (settings_for(f"task={MEDIUM}", "preset=cpu", f"algo={name}") for name in ("o2o", algo))
    assert theirs["algo"]["gait"]["steps"] == 0
    assert theirs["algo"]["trusted_anchor_weight" if algo == "o2o" else "anchor_weight"] > 0
    for group, key in (
        ("algo", "gamma"),
        ("algo", "batch_size"),
        ("algo", "octaves"),
        ("algo", "moving_weight"),
        ("replay", "n_step"),
        ("offline", "n_step"),
    ):
        assert theirs[group][key] == ours[group][key]
    for key in ("hidden", "layer_norm", "learning_rate", "polyak"):
        assert theirs["algo"]["critic"][key] == ours["algo"]["critic"][key]
    if algo == "rebrac":
        assert (theirs["algo"]["actor_penalty"], theirs["algo"]["critic_penalty"]) == (0.02, 0.0)


def test_what_belongs_to_minaris_mazes_is_refused():
    assert UMAZE in refusal("train", f"task={UMAZE}", "task.single_goal=true")


@pytest.mark.parametrize(
    ("name", "penalties", "alpha"),
    [
        ("umaze", (0.003, 0.002), 10),
        ("umaze-diverse", (0.003, 0.001), 10),
        ("medium-play", (0.001, 0.0005), 10),
        ("medium-diverse", (0.001, 0), 10),
        ("large-play", (0.002, 0.001), 3),
        ("large-diverse", (0.002, 0.002), 3),
    ],
)
def test_each_task_has_its_published_values(name, penalties, alpha):
    task = f"task=antmaze-{name}-v2"
    rebrac, fql, ours = (settings_for(task, f"algo={algo}") for algo in ("rebrac", "fql", "o2o"))
    offline, online = rebrac["algo"]["offline"], rebrac["algo"]["online"]
    assert (offline["actor_penalty"], offline["critic_penalty"]) == penalties
    assert (online["actor_penalty"], online["critic_penalty"]) == (penalties[0], 0)
    assert fql["algo"]["distillation_weight"] == alpha
    assert ours["algo"]["penalty"]["stride"] == ours["algo"]["backup"]["stride"] == 1
    assert ours["task"]["goal"] == list(TASKS[f"antmaze-{name}-v2"].maze.goal_cell)
