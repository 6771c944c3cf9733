"""Whether a stride of 4, in penalty and backup, learns as well as the full update. Run it again to resume."""

import argparse
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy import stats

import o2o
from o2o.report.rows import measured

MARGIN = 0.03  # of regret, fixed before the runs: the paired difference's interval must end below it
# The seeds were looked at twice, after 20 and after 40. Pocock's level keeps the two together at 95%.
LEVELS = {20: 0.95, 40: 0.9706}
TASK = (
    *("task=pointmaze-medium", "online.steps=8000", "online.steps_per_update=2"),
    # Nearer to preset=paper than the point's values: 1-step targets, slower rates, and the penalty online.
    *("replay.n_step=1", "algo.critic.polyak=0.02", "algo.critic.learning_rate=1e-3"),
    *("algo.actor.learning_rate=1e-3", "algo.online.penalty.weight=5"),
    *("algo.beta=50", "algo.check=independent", "algo.trusted_anchor_weight=0"),
)
STRIDES = ("algo.penalty.stride=1,4", "algo.backup.stride=${algo.penalty.stride}")
SWEEP = ("hydra/launcher=joblib", *TASK, f"seed=range({max(LEVELS)})", *STRIDES)


def verdicts(runs: Path) -> list[str]:
    (task,) = o2o.read_report(runs).tasks
    groups = sorted(task.groups, key=lambda group: int(group.value("algo.penalty.stride")))
    every_row, strided = (np.array(measured(group.runs, "regret")) for group in groups)
    lines = []
    for seeds, level in LEVELS.items():
        differences = (strided - every_row)[:seeds]
        low, high = stats.ttest_1samp(differences, 0).confidence_interval(level)
        side = "below" if high < MARGIN else "not below"
        lines.append(
            f"| {seeds} | {differences.mean():+.4f} | {low:+.4f} to {high:+.4f} ({level:.0%}) | {side} |"
        )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="passed to every run")
    parser.add_argument("--work", type=Path, default="sweeps/stride")
    options = parser.parse_args()
    command = [sys.executable, "-m", "o2o", "train", "-m", *SWEEP, f"run_dir={options.work}"]
    if code := subprocess.call([*command, *options.overrides]):
        sys.exit(code)
    heading = f"| seeds | change in regret | interval | against {MARGIN} |\n|---|---:|---:|---|"
    print(f"{o2o.read_report(options.work)}\n", heading, *verdicts(options.work), sep="\n")


if __name__ == "__main__":
    main()
