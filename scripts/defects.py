"""Clean rollouts as flat columns, and the defects that people's files have."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from o2o.data.load import Dataset, load_dataset
from o2o.schema import Change, RewardTransform, TaskSettings
from o2o.tasks.environment import EnvRecipe, registered_spec
from o2o.tasks.spaces import ObservationLayout
from o2o.tasks.task import Task, TaskEnv

Columns = dict[str, NDArray]
AS_THEY_ARE = RewardTransform(scale=1, shift=0)
NAMES = ("observations", "next_observations", "actions", "rewards", "terminals", "timeouts")


def task_of(env_id: str) -> Task:
    limit = registered_spec(env_id).max_episode_steps or 0
    return Task.probe(EnvRecipe(id=env_id, max_episode_steps=limit), AS_THEY_ARE)


def roll_out(task: Task, episodes: int, random: Generator) -> Columns:
    """Noise that is white in some episodes and smooth in others, around the environment's expert if any."""
    env, rows = TaskEnv(task), []
    expert = getattr(env.env.unwrapped, "expert", None)
    for _ in range(episodes):
        observation, memory = env.reset(int(random.integers(1000, 2**31))), random.choice([0, 0.8, 0.95])
        noise, is_over = np.zeros(task.action.size), False
        while not is_over:
            noise = memory * noise + 0.7 * np.sqrt(1 - memory**2) * random.normal(size=noise.shape)
            unit = np.tanh(expert(observation) + noise) if expert else noise.clip(-1, 1)
            step = env.step(unit)
            action, is_over = task.action.from_unit(unit), step.episode_over
            ending = (step.terminal, is_over and not step.terminal)
            rows.append((observation, step.observation, action, step.raw_reward, *ending))
            observation = step.observation
    env.close()
    return dict(zip(NAMES, map(np.array, zip(*rows, strict=True)), strict=True))


def load(task: Task, columns: Columns, path: Path, accept: Any = ()) -> Dataset:
    """Through an .npz file, as `o2o train` would."""
    arrays: dict[str, Any] = {}
    for name, values in columns.items():
        arrays |= (
            _in_parts(name, values, task.observation) if name.endswith("observations") else {name: values}
        )
    np.savez(path, **arrays)
    known: dict[str, Any] = {
        "name": "custom",
        "max_episode_steps": None,
        "reward": AS_THEY_ARE,
        **dict.fromkeys(("score", "reference_returns")),
        **{name: {} for name in ("published_returns", "env_kwargs")},
        "change": Change(open=[], close=[], actuators=1),
        "accept": accept,
    }
    known |= {"action_bounds": None, "held_out": 0}
    return load_dataset(TaskSettings(dataset=str(path), env_id=task.env.id, **known))


def _in_parts(name: str, values: NDArray, layout: ObservationLayout) -> Columns:
    return {
        f"{name}/{part}".rstrip("/"): values[:, layout.columns(part)].reshape(-1, *shape)
        for part, shape in layout.parts.items()
    }


def _ends(columns: Columns) -> NDArray:
    return np.flatnonzero(columns["terminals"] | columns["timeouts"])


def without_next(columns: Columns) -> Columns:
    return {name: values for name, values in columns.items() if name != "next_observations"}


def unflagged_ends(columns: Columns, random: Generator) -> Columns:
    is_flagged = np.ones(len(columns["rewards"]), bool)
    is_flagged[random.permutation(_ends(columns)[:-1])[: random.integers(1, 4)]] = False
    return without_next(columns) | {name: columns[name] & is_flagged for name in ("terminals", "timeouts")}


def automatic_resets(columns: Columns, _: Generator) -> Columns:
    following, ends = columns["next_observations"].copy(), np.flatnonzero(columns["timeouts"][:-1])
    following[ends] = columns["observations"][ends + 1]
    return columns | {"next_observations": following}


def done_as_terminals(columns: Columns, _: Generator) -> Columns:
    return columns | {"terminals": columns["terminals"] | columns["timeouts"]}


def ends_under_another_name(columns: Columns, random: Generator) -> Columns:
    kept = {name: values for name, values in without_next(columns).items() if name != "timeouts"}
    return kept | {random.choice(["truncated", "cut", "boundary"]): columns["timeouts"]}


def late_rewards(columns: Columns, _: Generator) -> Columns:
    return columns | {"rewards": np.concatenate([[0], columns["rewards"][:-1]])}


def transformed_rewards(columns: Columns, random: Generator) -> Columns:
    scale, shift = random.choice([(10, 5), (1, -1), (0.1, 1), (100, -50)])
    return columns | {"rewards": scale * columns["rewards"] + shift}


def late_actions(columns: Columns, _: Generator) -> Columns:
    return columns | {"actions": np.roll(columns["actions"], 1, axis=0)}


def unclipped_actions(columns: Columns, random: Generator) -> Columns:
    actions = columns["actions"].copy()
    actions[random.integers(len(actions)), 0] = 1.02 * np.abs(actions).max()
    return columns | {"actions": actions}


def normalised_observations(columns: Columns, _: Generator) -> Columns:
    mean, std = columns["observations"].mean(0), columns["observations"].std(0) + 1e-4
    return columns | {name: (columns[name] - mean) / std for name in NAMES[:2]}


def interleaved_rows(columns: Columns, _: Generator) -> Columns:
    """As four environments that run side by side give them."""
    order = np.arange(len(columns["rewards"]) // 4 * 4).reshape(4, -1).T.ravel()
    return {name: values[order] for name, values in columns.items()}


DEFECTS: list[Callable[[Columns, Generator], Columns]] = [
    *(unflagged_ends, automatic_resets, done_as_terminals, ends_under_another_name),
    *(late_rewards, transformed_rewards, late_actions, unclipped_actions),
    *(normalised_observations, interleaved_rows),
]


def holds_only_true_steps(dataset: Dataset, clean: Columns) -> bool:
    """Whether each transition is a clean one, at most two an episode are gone, and episodes hold together."""
    data, task = dataset.transitions, dataset.task
    index = {
        row.tobytes(): number
        for number, row in enumerate(_keys(clean["observations"], task.action.to_unit(clean["actions"])))
    }
    rows = np.array([index.get(row.tobytes(), -1) for row in _keys(data.observations, data.actions)])
    goes_on = ~data.terminals
    return bool(
        rows.min() >= 0
        and len(rows) >= len(index) - 2 * len(_ends(clean))
        and np.array_equal(data.next_observations[goes_on], clean["next_observations"][rows][goes_on])
        and len(data.episode_ends) <= 2 * len(_ends(clean))
        and np.array_equal(data.terminals, clean["terminals"][rows])
        and np.allclose(data.raw_rewards, clean["rewards"][rows], rtol=1e-3, atol=1e-3)
    )


def _keys(observations: NDArray, actions: NDArray) -> NDArray:
    return np.concatenate([observations, actions.clip(-1, 1)], 1)


def is_troubled(dataset: Dataset) -> bool:
    """Whether anything was refused or repaired, beyond an episode's last row that has no next observation."""
    return bool(dataset.findings.failed) or any("for lack of a next" not in note for note in dataset.notes)


def outcome(task: Task, clean: Columns, stored: Columns, path: Path) -> str:
    """`right` if only true steps would be trained on, else `refused` or `missed`."""
    dataset = load(task, stored, path)
    if dataset.findings.refused:
        return "refused"
    return "right" if holds_only_true_steps(dataset, clean) else "missed"
