"""How often the data checks find a planted defect, and how often they trouble clean data."""

import argparse
import os
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from scripts import defects
from scripts.toy_envs import CHANCY, TOYS

FAMILIES = {
    "replayed": [
        "Pendulum-v1",
        "Hopper-v5",
        "Walker2d-v5",
        "HalfCheetah-v5",
        "Swimmer-v5",
        "InvertedPendulum-v5",
    ],
    "goals": ["FetchReach-v4", "FetchPushDense-v4", "FetchPickAndPlace-v4", "PointMaze_UMazeDense-v3"],
    "other": [
        *("Ant-v5", "Humanoid-v5", "Reacher-v5", "Pusher-v5", "InvertedDoublePendulum-v5"),
        *("AdroitHandDoor-v1", "AdroitHandHammer-v1", "AdroitHandPen-v1", "AdroitHandRelocate-v1"),
        *("FrankaKitchen-v1", "MountainCarContinuous-v0"),
    ],
    "toys": list(TOYS),
    "chancy toys": list(CHANCY),
}


def trial(env_id: str, seed: int, episodes: int, file: Path) -> dict[str, str]:
    task, random = defects.task_of(env_id), np.random.default_rng(seed)
    clean = defects.roll_out(task, episodes, random)
    results = {}
    for name, stored in (("clean", clean), ("clean, no next observations", defects.without_next(clean))):
        results[name] = "alarm" if defects.is_troubled(defects.load(task, stored, file)) else "right"
    for defect in defects.DEFECTS:
        stored = defect(clean, random)
        if stored.keys() != clean.keys() or not all(np.array_equal(stored[x], clean[x]) for x in clean):
            results[defect.__name__.replace("_", " ")] = defects.outcome(task, clean, stored, file)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[52])
    parser.add_argument("--episodes", type=int, default=12)
    options = parser.parse_args()
    counts: dict[str, dict[str, Counter]] = defaultdict(lambda: defaultdict(Counter))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["O2O_CACHE_DIR"] = folder
        for family, env_ids in FAMILIES.items():
            for env_id, seed in ((env_id, seed) for env_id in env_ids for seed in options.seeds):
                results = trial(env_id, seed, options.episodes, Path(folder, "data.npz"))
                for kind, result in results.items():
                    counts[kind][family][result] += 1
                wrong = {kind: result for kind, result in results.items() if result in ("alarm", "missed")}
                print(env_id, seed, wrong, file=sys.stderr, flush=True)
    print(f"| data | {' | '.join(FAMILIES)} |\n|---|{'---:|' * len(FAMILIES)}")
    for kind, by_family in counts.items():
        cells = [
            f"{c['right']} + {c['refused']} of {c.total()}" for c in map(by_family.__getitem__, FAMILIES)
        ]
        print(f"| {kind} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
