"""Tan and Xu's Tetris: how hybrid LSVI-UCB covers the directions that uniform data does and doesn't."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from o2o.errors import O2OError
from o2o.exact import tetris
from o2o.exact.coverage import linear_concentrability
from o2o.exact.function_classes import Ridge
from o2o.exact.mdp import ROUNDING
from o2o.exact.online import with_data
from o2o.exact.sampled_lsvi import SampledLSVIUCB, played_features
from o2o.studies import styles
from o2o.studies.base import Measured, Study, check_memory, last_tenth, running_mean
from o2o.studies.measures import failure_numbers
from o2o.studies.results import Numbers, Panel, Results, over_episodes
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
        data_rng, rng = self.rng("data"), self.rng("play")
        with_data(learner, (game.uniform_episode(self.trials, data_rng) for _ in range(offline_episodes)))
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
        features = tetris.TetrisFeatures(sample, dimension=self.dimension)
        if features.blind_placements:
            raise O2OError(
                f"{features.blind_placements} placements have no features, so they would look costless. "
                "Raise study.dimension or study.basis_episodes."
            )
        optimal = game.board_values(np.max)
        records = self.record(
            {
                ONLINE_ONLY: self._rounds(game, features, optimal, 0),
                HYBRID: self._rounds(game, features, optimal, self.offline_episodes),
            }
        )
        problem = {
            "optimal_reward": float(optimal[0, 0] / self.horizon),
            "uniform_reward": float(game.board_values(np.mean)[0, 0] / self.horizon),
            "blind_placements": features.blind_placements,
        }
        numbers = {label: self._numbers(record, records[ONLINE_ONLY]) for label, record in records.items()}
        figures = {
            "tetris-concentrability": [[_coverage_panel(part, records) for part in self._parts]],
            "tetris-reward": [[self._reward_panel(records, problem["uniform_reward"])]],
        }
        return Results(figures, numbers, problem, HEADLINE)

    def _numbers(self, record: Measured, baseline: Measured) -> Numbers:
        numbers: Numbers = {
            "reward": record["reward"].mean(axis=1),
            "late_reward": last_tenth(record["reward"]),
        }
        if record is not baseline:
            numbers["reward_minus_baseline"] = (record["reward"] - baseline["reward"]).mean(axis=1)
        for part in self._parts:
            # Trials differ by decades, so a plain mean would be that of the worst.
            name = f"log2_concentrability_on_{part.replace(' ', '_')}"
            numbers[name] = np.log2(record[part][:, -1])
            if record is not baseline:
                numbers[f"{name}_minus_baseline"] = np.log2(record[part][:, -1] / baseline[part][:, -1])
        return numbers | failure_numbers(record)

    def _reward_panel(self, records: dict[str, Measured], uniform: float) -> Panel:
        curves = [
            over_episodes(label, running_mean(records[label]["reward"]), STYLES[label]) for label in STYLES
        ]
        curves.append(
            over_episodes("uniform play", np.full((self.trials, self.episodes), uniform), styles.GUIDE)
        )
        return Panel(title="LSVI-UCB on Tetris", y_label="mean reward per step so far", curves=curves)


def _coverage_panel(part: str, records: dict[str, Measured]) -> Panel:
    curves = [over_episodes(label, records[label][part], style) for label, style in STYLES.items()]
    return Panel(title=part.capitalize(), y_label="1 / smallest eigenvalue", curves=curves, geometric=True)
