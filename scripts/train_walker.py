"""Trains the walker of `task.dataset=generated` on D4RL's tasks, with o2o's SAC, on a floor with no walls.

    python scripts/train_walker.py FOLDER

It writes the policy to FOLDER every 25,000 steps, and o2o/d4rl/walker.npz is the last of those. Longer
training gives a walker that falls less often than D4RL's; scripts/walker_figures.py measures that.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from o2o.agents.sac import SAC
from o2o.agents.settings import ActorSettings, BackupSettings, CriticSettings, EntropySettings, Problem
from o2o.d4rl.ant_maze import AntMaze
from o2o.d4rl.walker import View, uprightness, view_of, with_noise
from o2o.nets.policy import LOG_STD_OFFSET
from o2o.replay import Replay, Rows
from o2o.schema import ReplaySettings

ENVS, STEPS_PER_UPDATE, WARMUP_STEPS, SAVE_EVERY = 8, 4, 5_000, 25_000
EPISODE_STEPS, MEAN_STEPS_PER_DIRECTION = 300, 30
ACTION_NOISE = 0.2  # as when the data is recorded
TOP_PAID_SPEED = 2.0  # about the fastest that D4RL's walker goes
FACING_PAY = 0.3  # D4RL's walker goes sideways and backwards, and seldom turns
GAMMA, N_STEP, HIDDEN, LEARNING_RATE = 0.97, 3, [128, 128], 1e-3
CPU = torch.device("cpu")


class Course:
    """One ant, paid for its speed along a direction that changes now and then. A fall ends an episode."""

    def __init__(self, random: np.random.Generator) -> None:
        self.ant, self.random = AntMaze([[0, 0], [0, 0]], (1, 1)), random
        self.begin()

    def begin(self) -> None:
        self.observation = self.ant.reset(seed=int(self.random.integers(2**31)))[0]
        self.direction, self.steps = self.random.uniform(-math.pi, math.pi), 0
        self.view: View = view_of(self.observation, self.direction)

    def step(self, action: NDArray) -> tuple[float, float, bool]:
        """The reward, the speed, and whether it fell."""
        before = self.observation
        torques = with_noise(self.view.for_motors(action), ACTION_NOISE, self.random)
        self.observation = self.ant.step(torques)[0]
        x, y = (self.observation[:2] - before[:2]) / self.ant.dt
        speed = x * math.cos(self.direction) + y * math.sin(self.direction)
        if self.random.random() < 1 / MEAN_STEPS_PER_DIRECTION:
            self.direction = self.random.uniform(-math.pi, math.pi)
        self.view, self.steps = view_of(self.observation, self.direction), self.steps + 1
        reward = min(speed, TOP_PAID_SPEED) + FACING_PAY * float(self.view.features[1])
        return reward, speed, bool(uprightness(self.observation) < 0)


def new_agent(features: int, seed: int) -> SAC:
    return SAC(
        problem=Problem(
            observation_mean=torch.zeros(features),
            observation_std=torch.ones(features),
            action_size=8,
            value_range=(0.0, (TOP_PAID_SPEED + FACING_PAY) / (1 - GAMMA)),
        ),
        device=CPU,
        seed=seed,
        gamma=GAMMA,
        batch_size=256,
        critic_updates=1,
        standardize_observations=False,
        critic=CriticSettings(
            members=2,
            hidden=HIDDEN,
            layer_norm=False,
            precision="float32",
            output_scale=None,
            learning_rate=LEARNING_RATE,
            polyak=0.01,
        ),
        actor=ActorSettings(hidden=HIDDEN, layer_norm=False, learning_rate=LEARNING_RATE, cloning_weight=0.0),
        entropy=EntropySettings(initial_weight=0.1, target_per_dimension=-1.0, learning_rate=LEARNING_RATE),
        backup=BackupSettings(members=None, entropy=True, stride=1),
        sampled_actions=1,
        actor_objective="min",
    )


def empty_replay(features: int, steps: int) -> Replay:
    """A replay needs a dataset, so this has one row that is never drawn."""
    row = Rows(torch.zeros(1, features), torch.zeros(1, 8), torch.zeros(1, features), *torch.zeros(4, 1))
    return Replay(dataset=row, episodes=torch.zeros(1).int(), online_capacity=steps, envs=ENVS, device=CPU)


def save(agent: SAC, path: Path) -> None:
    arrays = {name: tensor.numpy().copy() for name, tensor in agent.actor.state_dict().items()}
    arrays[f"bias{len(HIDDEN)}"][8:] += LOG_STD_OFFSET
    np.savez(path, **arrays)


def train(folder: Path, steps: int, seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)
    courses = [Course(random) for random in np.random.default_rng(seed).spawn(ENVS)]
    features = len(courses[0].view.features)
    agent, replay = new_agent(features, seed), empty_replay(features, steps)
    drawing = ReplaySettings(mode="online", offline_ratio=None, n_step=N_STEP)
    indices = torch.zeros(1, agent.batch_size, dtype=torch.long)
    episodes, distance, falls = list(range(ENVS)), 0.0, 0
    for step in range(1, steps + 1):
        env = (step - 1) % ENVS
        if env == 0:
            actions = agent.explore(torch.from_numpy(np.stack([c.view.features for c in courses]))).numpy()
        course, seen = courses[env], courses[env].view.features
        reward, speed, fell = course.step(actions[env])
        replay.add(seen, actions[env], course.view.features, reward, fell, episodes[env])
        distance, falls = distance + speed, falls + fell
        if fell or course.steps == EPISODE_STEPS:
            course.begin()
            episodes[env] += ENVS
        if step > WARMUP_STEPS and step % STEPS_PER_UPDATE == 0:
            replay.draw(drawing, indices, agent.generator)
            agent.update([replay.gather(indices[0], GAMMA, N_STEP)])
        if step % SAVE_EVERY == 0:
            save(agent, folder / f"{step}.npz")
            figures = f"speed {distance / SAVE_EVERY:.2f}, {falls} falls, {time.process_time():.0f} s"
            print(f"{step:,} steps: {figures}", flush=True)
            distance, falls = 0.0, 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=175_000)
    parser.add_argument("--seed", type=int, default=0)
    train(**vars(parser.parse_args()))
