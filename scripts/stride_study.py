"""Whether a stride of 4, in penalty and backup, learns as well as the full update. Run it again to resume."""

import argparse
import subprocess
import sys
from pathlib import Path

import o2o
from o2o.report import intervals
from o2o.report.rows import measured

MARGIN = 0.03  # of regret, fixed before the runs: the paired difference's 95% interval must end below it
TASK = ("task=pointmaze-medium", "online.steps=8000", "online.steps_per_update=2")
STRIDES = ("algo.penalty.stride=1,4", "algo.backup.stride=${algo.penalty.stride}")
SWEEP = ("hydra/launcher=joblib", *TASK, "seed=range(20)", *STRIDES)


def verdict(runs: Path) -> str:
    (task,) = o2o.read_report(runs).tasks
    groups = sorted(task.groups, key=lambda group: int(group.value("algo.penalty.stride")))
    every_row, strided = (measured(group.runs, "regret") for group in groups)
    difference = intervals.mean_difference(strided, every_row)
    half_width = difference.half_width or 0
    side = "below" if difference.value + half_width < MARGIN else "not below"
    return f"The stride changes the regret by {difference.value:+.3f} ± {half_width:.3f}, {side} the margin"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="passed to every run")
    parser.add_argument("--work", type=Path, default="sweeps/stride")
    options = parser.parse_args()
    command = [sys.executable, "-m", "o2o", "train", "-m", *SWEEP, f"run_dir={options.work}"]
    if code := subprocess.call([*command, *options.overrides]):
        sys.exit(code)
    print(f"{o2o.read_report(options.work)}\n\n{verdict(options.work)} of {MARGIN}.")


if __name__ == "__main__":
    main()
