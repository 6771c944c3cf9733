"""Tan and Xu's forest: where hybrid UCBVI explores, given optimal, uniform or adversarial data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from o2o.exact.coverage import concentrability, offline_partition, visits
from o2o.exact.environments import FOREST_REWARD_SCALE, forest
from o2o.exact.lsvi import UCBVI
from o2o.exact.mdp import MDP, greedy
from o2o.exact.online import play, with_data
from o2o.studies import styles
from o2o.studies.base import Measured, Study, check_memory, running_mean
from o2o.studies.measures import audit_bounds, failure_numbers, regret_numbers
from o2o.studies.results import Curve, Numbers, Panel, Results, over_episodes
from o2o.validation import Flag, Share, Whole

ONLINE_ONLY = "online only"
PARTS = ("all pairs", "offline partition", "online partition")
HEADLINE = ("regret", "online_partition_visits", "visits_minus_baseline", "bounds_failed_share")


@dataclass(frozen=True, kw_only=True)
class Forest(Study):
    name = "forest"

    offline_episodes: Whole
    opposite_share: Share
    pool_stages: Flag

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_offline_episodes(self.offline_episodes)
        check_memory("trials × horizon", 100 * self.trials * self.horizon)

    @cached_property
    def _mdp(self) -> MDP:
        return forest(horizon=self.horizon)

    @cached_property
    def _behaviours(self) -> dict[str, np.ndarray]:
        optimal, uniform = greedy(self._mdp.q_star), np.full(self._mdp.shape, 1 / 2)
        adversarial = self.opposite_share * (1 - optimal) + (1 - self.opposite_share) * uniform
        return {"optimal": optimal, "uniform": uniform, "adversarial": adversarial}

    def _occupancy(self, policy: np.ndarray) -> np.ndarray:
        """Averaged over the stages, as in the paper."""
        return self._mdp.occupancy(policy).mean(axis=-3)

    def _parts(self, quality: str) -> dict[str, np.ndarray]:
        offline = offline_partition(self._occupancy(self._behaviours[quality]))
        return dict(zip(PARTS, (np.ones_like(offline), offline, ~offline), strict=True))

    def _rounds(self, quality: str | None) -> Iterator[Measured]:
        """The online-only learner is measured on every dataset's partitions."""
        mdp = self._mdp
        learner = UCBVI(trials=self.trials, shape=mdp.shape, radius=self.radius, pool_stages=self.pool_stages)
        if quality:
            behaviour, rng = self._behaviours[quality], self.rng("data")
            with_data(
                learner, mdp.collect(behaviour, episodes=self.offline_episodes, trials=self.trials, rng=rng)
            )
        parts = {data: self._parts(data) for data in ([quality] if quality else self._behaviours)}
        optimal = self._occupancy(self._behaviours["optimal"])
        occupancies = np.zeros((self.trials, *optimal.shape))
        for count, round_ in enumerate(play(mdp, learner, episodes=self.episodes, rng=self.rng("play")), 1):
            occupancies += self._occupancy(round_.policy)
            reward = FOREST_REWARD_SCALE * round_.episode.rewards.mean(axis=1)
            measured = {"regret": round_.regret, "reward": reward} | audit_bounds(learner.plan, mdp.q_star)
            for data, partitions in parts.items():
                for part, pairs in partitions.items():
                    measured[f"{data}/{part}/coverage"] = concentrability(optimal, occupancies / count, pairs)
                    measured[f"{data}/{part}/visits"] = visits(round_.episode, pairs)
            yield measured

    def run(self) -> Results:
        hybrids = {f"hybrid, {quality} data": quality for quality in self._behaviours}
        records = self.record(
            {label: self._rounds(data) for label, data in ({ONLINE_ONLY: None} | hybrids).items()}
        )
        baseline, by_quality = (
            records[ONLINE_ONLY],
            {quality: records[label] for label, quality in hybrids.items()},
        )
        numbers = {
            label: {"reward": record["reward"].mean(axis=1)}
            | regret_numbers(record, baseline)
            | failure_numbers(record)
            for label, record in records.items()
        }
        for label, quality in hybrids.items():
            numbers[label] |= self._partition_numbers(quality, records[label], baseline)
        problem = {
            f"{quality}_reward": self._reward_per_step(policy) for quality, policy in self._behaviours.items()
        }
        figures = {
            "forest-concentrability": [
                [_coverage_panel(quality, part, record, baseline) for quality, record in by_quality.items()]
                for part in PARTS
            ],
            "forest-visits": [
                [_visits_panel(quality, part, record, baseline) for quality, record in by_quality.items()]
                for part in PARTS[1:]
            ],
            "forest-reward": [self._reward_panels(records, problem["optimal_reward"])],
        }
        return Results(figures, numbers, problem, HEADLINE)

    def _reward_per_step(self, policy: np.ndarray) -> float:
        return float(FOREST_REWARD_SCALE * self._mdp.start @ self._mdp.value(policy) / self.horizon)

    def _partition_numbers(self, quality: str, record: Measured, baseline: Measured) -> Numbers:
        hybrid, online = (
            each[f"{quality}/online partition/visits"].sum(axis=1) for each in (record, baseline)
        )
        numbers: Numbers = {
            "online_partition_visits": hybrid,
            "baseline_online_partition_visits": online,
            "visits_minus_baseline": hybrid - online,
        }
        optimal, offline = (self._occupancy(self._behaviours[each]) for each in ("optimal", quality))
        for part, pairs in self._parts(quality).items():
            name = f"concentrability_on_{part.replace(' ', '_')}"
            numbers[f"data_{name}"] = float(concentrability(optimal, offline, pairs))
            numbers[name] = record[f"{quality}/{part}/coverage"][:, -1]
            numbers[f"baseline_{name}"] = baseline[f"{quality}/{part}/coverage"][:, -1]
        return numbers

    def _reward_panels(self, records: dict[str, Measured], optimal: float) -> list[Panel]:
        shown = list(zip(records.items(), (styles.BASELINE, *map(styles.series, range(3))), strict=True))
        rewards = [
            over_episodes(label, running_mean(each["reward"]), style) for (label, each), style in shown
        ]
        rewards.append(
            over_episodes("optimal policy", np.full((self.trials, self.episodes), optimal), styles.GUIDE)
        )
        regrets = [
            over_episodes(label, each["regret"].cumsum(axis=1), style) for (label, each), style in shown
        ]
        return [
            Panel(
                title="UCBVI's reward, of at most 4", y_label="mean reward per step so far", curves=rewards
            ),
            Panel(
                title="UCBVI's regret, with rewards in [0, 1]", y_label="cumulative regret", curves=regrets
            ),
        ]


def _pair(hybrid: np.ndarray, online_only: np.ndarray) -> list[Curve]:
    return [
        over_episodes("hybrid", hybrid, styles.series(0)),
        over_episodes(ONLINE_ONLY, online_only, styles.BASELINE),
    ]


def _coverage_panel(quality: str, part: str, record: Measured, baseline: Measured) -> Panel:
    key = f"{quality}/{part}/coverage"
    return Panel(
        title=f"{quality.capitalize()} data, {part}",
        y_label="max d* / d_online",
        curves=_pair(record[key], baseline[key]),
        geometric=True,
    )


def _visits_panel(quality: str, part: str, record: Measured, baseline: Measured) -> Panel:
    key = f"{quality}/{part}/visits"
    return Panel(
        title=f"{quality.capitalize()} data, {part}",
        y_label="cumulative visits",
        curves=_pair(record[key].cumsum(axis=1), baseline[key].cumsum(axis=1)),
    )
