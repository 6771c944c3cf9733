"""Tan and Xu's Tetris: what hybrid LSVI-UCB covers and earns, beside a fit that has enough directions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from o2o.errors import O2OError
from o2o.exact import tetris
from o2o.exact.coverage import linear_concentrability
from o2o.exact.function_classes import Ridge
from o2o.exact.mdp import ROUNDING, Episode
from o2o.exact.online import with_data
from o2o.exact.pooled_fit import PooledFit
from o2o.exact.sampled_lsvi import SampledLSVIUCB, played_features
from o2o.studies import styles
from o2o.studies.base import Measured, Study, Sweep, check_memory, last_tenth, running_mean
from o2o.studies.measures import failure_numbers
from o2o.studies.results import Numbers, Panel, Results, Style, over_episodes
from o2o.validation import Count, Whole, check

ONLINE_ONLY, HYBRID = "online only", "hybrid"
STYLES = {HYBRID: styles.series(0), ONLINE_ONLY: styles.BASELINE}
HEADLINE = ("reward", "late_reward", "reward_minus_baseline", "optimism_failed_share")


@dataclass(frozen=True, kw_only=True)
class Tetris(Study):
    name = "tetris"

    offline_episodes: Whole
    basis_episodes: Count
    dimension: Annotated[tetris.Dimension, Field(ge=2)]
    offline_directions: Count
    ridge: Ridge
    pooled_dimensions: Sweep[tetris.Dimension]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_offline_episodes(self.offline_episodes)
        check("study.offline_directions", self.offline_directions, Annotated[Count, Field(lt=self.dimension)])
        stored = (self.offline_episodes + self.episodes + self.dimension) * (self.dimension + tetris.ACTIONS)
        check_memory("trials × horizon × episodes × dimension", self.trials * self.horizon * stored)
        check_memory("horizon × basis_episodes", self.horizon * (tetris.BOARDS + 64 * self.basis_episodes))

    @property
    def _parts(self) -> dict[str, slice]:
        return {
            "all directions": slice(None),
            "offline partition": slice(self.offline_directions),
            "online partition": slice(self.offline_directions, None),
        }

    def _offline(self, game: tetris.Tetris, episodes: int) -> Iterator[Episode]:
        rng = self.rng("data")
        return (game.uniform_episode(self.trials, rng) for _ in range(episodes))

    def _pooled_rounds(
        self, game: tetris.Tetris, features: tetris.TetrisFeatures, offline_episodes: int
    ) -> Iterator[Measured]:
        learner, rng = PooledFit(features=features, trials=self.trials, ridge=self.ridge), self.rng("play")
        with_data(learner, self._offline(game, offline_episodes))
        for _ in range(self.episodes):
            episode = game.rollout(learner.policy, self.trials, rng)
            yield {"reward": episode.rewards.mean(axis=1)}
            learner.observe(episode)

    def _rounds(
        self, game: tetris.Tetris, features: tetris.TetrisFeatures, optimal: np.ndarray, offline_episodes: int
    ) -> Iterator[Measured]:
        learner = SampledLSVIUCB(
            features=features,
            trials=self.trials,
            horizon=self.horizon,
            capacity=offline_episodes + self.episodes,
            radius=self.radius,
            ridge=self.ridge,
            value_range=(tetris.WORST_REWARD * self.horizon, 0),
        )
        rng = self.rng("play")
        with_data(learner, self._offline(game, offline_episodes))
        moments = np.tile(self.ridge * np.eye(self.dimension), (self.trials, 1, 1))
        trial = np.arange(self.trials)
        for count in range(1, self.episodes + 1):
            episode = game.rollout(learner.policy, self.trials, rng)
            # Moves are deterministic, so Q* of a played pair is its reward plus the next board's value.
            q_star = (
                episode.rewards
                + optimal[np.arange(1, self.horizon + 1), episode.states[:, 1:] // tetris.MASKS]
            )
            believed = np.column_stack(
                [
                    learner.q(stage, episode.states[:, stage])[trial, episode.actions[:, stage]]
                    for stage in range(self.horizon)
                ]
            )
            below = (believed < q_star - ROUNDING).mean(axis=1)
            played = played_features(features, episode)
            moments += played.swapaxes(1, 2) @ played
            covariance = moments / (count * self.horizon)
            yield {
                "reward": episode.rewards.mean(axis=1),
                "optimism_failed": below > 0,
                "entries_outside": below,
                **{
                    part: linear_concentrability(covariance, directions)
                    for part, directions in self._parts.items()
                },
            }
            learner.observe(episode)

    def run(self) -> Results:
        game = tetris.Tetris(horizon=self.horizon)
        sample = game.uniform_episode(self.basis_episodes, self.rng("problem"))
        features = _features(sample, "dimension", self.dimension)
        wide = {
            count: _features(sample, "pooled_dimensions", count) for count in sorted(self.pooled_dimensions)
        }
        optimal, widest = game.board_values(np.max), max(wide)
        learners = {
            ONLINE_ONLY: self._rounds(game, features, optimal, 0),
            HYBRID: self._rounds(game, features, optimal, self.offline_episodes),
            _pooled(ONLINE_ONLY, widest): self._pooled_rounds(game, wide[widest], 0),
        }
        pooled_styles = {}
        for index, count in enumerate(wide, 1):
            learners[_pooled(HYBRID, count)] = self._pooled_rounds(game, wide[count], self.offline_episodes)
            pooled_styles[_pooled(HYBRID, count)] = styles.series(index)
        pooled_styles[_pooled(ONLINE_ONLY, widest)] = styles.BASELINE
        records = self.record(learners)

        problem = {
            "optimal_reward": float(optimal[0, 0] / self.horizon),
            "uniform_reward": float(game.board_values(np.mean)[0, 0] / self.horizon),
            "blind_placements": features.blind_placements,
        }
        baselines = {HYBRID: ONLINE_ONLY, _pooled(HYBRID, widest): _pooled(ONLINE_ONLY, widest)}
        numbers = {
            label: _reward_numbers(record, records[baselines.get(label, label)])
            for label, record in records.items()
        }
        for label in STYLES:
            numbers[label] |= self._coverage_numbers(records[label], records[ONLINE_ONLY])
            numbers[label] |= failure_numbers(records[label])
        panels = {f"LSVI-UCB, d = {self.dimension}": STYLES, "One greedy fit for all stages": pooled_styles}
        figures = {
            "tetris-concentrability": [[_coverage_panel(part, records) for part in self._parts]],
            "tetris-reward": [
                [self._reward_panel(*panel, records, problem["uniform_reward"]) for panel in panels.items()]
            ],
        }
        return Results(figures, numbers, problem, HEADLINE)

    def _coverage_numbers(self, record: Measured, baseline: Measured) -> Numbers:
        numbers: Numbers = {}
        for part in self._parts:
            # Trials differ by decades, so a plain mean would be that of the worst.
            name = f"log2_concentrability_on_{part.replace(' ', '_')}"
            numbers[name] = np.log2(record[part][:, -1])
            if record is not baseline:
                numbers[f"{name}_minus_baseline"] = np.log2(record[part][:, -1] / baseline[part][:, -1])
        return numbers

    def _reward_panel(
        self, title: str, shown: dict[str, Style], records: dict[str, Measured], uniform: float
    ) -> Panel:
        curves = [
            over_episodes(label, running_mean(records[label]["reward"]), shown[label]) for label in shown
        ]
        curves.append(
            over_episodes("uniform play", np.full((self.trials, self.episodes), uniform), styles.GUIDE)
        )
        return Panel(title=title, y_label="mean reward per step so far", curves=curves)


def _features(sample: Episode, setting: str, dimension: int) -> tetris.TetrisFeatures:
    features = tetris.TetrisFeatures(sample, dimension=dimension)
    if features.blind_placements:
        raise O2OError(
            f"{features.blind_placements} placements have no features, so they would look costless. "
            f"Raise study.{setting} or study.basis_episodes."
        )
    return features


def _pooled(kind: str, dimension: int) -> str:
    return f"{kind}, pooled, d={dimension}"


def _reward_numbers(record: Measured, baseline: Measured) -> Numbers:
    numbers: Numbers = {"reward": record["reward"].mean(axis=1), "late_reward": last_tenth(record["reward"])}
    if record is not baseline:
        numbers["reward_minus_baseline"] = (record["reward"] - baseline["reward"]).mean(axis=1)
    return numbers


def _coverage_panel(part: str, records: dict[str, Measured]) -> Panel:
    curves = [over_episodes(label, records[label][part], style) for label, style in STYLES.items()]
    return Panel(title=part.capitalize(), y_label="1 / smallest eigenvalue", curves=curves, geometric=True)
