"""The study in docs/results.md: o2o against its baselines and ablations. Run it again to resume."""

import argparse
import contextlib
import itertools
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import filelock
import joblib

import o2o
from o2o.errors import one_line


class Task(NamedTuple):
    data: str  # tasks with the same data share their pretraining
    change: Sequence[str]
    seeds: int


class Arm(NamedTuple):
    pretraining: str | None
    overrides: Sequence[str]


COMMON = ("task.dataset=generated", "log.every=1000", "workers=1", "report=false")
POINT = ("task=pointmaze-medium", "online.steps=8000")
SOUTH_EAST = "task.collect.cells=[[4,4],[4,5],[4,6],[5,4],[5,6],[6,5],[6,6]]"
DATA = {
    "point": POINT,
    "corner": (*POINT, SOUTH_EAST, "task.collect.steps=50000"),
    "ant": ("task=antmaze-umaze", "preset=cpu_flat"),
}
TASKS = {
    "wall": Task("point", ("task.change.close=[[5,6]]", "task.change.open=[[5,5]]"), 5),
    "coverage": Task("corner", (), 5),
    "plain": Task("point", (), 5),
    "ant": Task("ant", (), 3),
}
ARMS = {
    "o2o": Arm("calql", ()),
    "calql": Arm("calql", ("algo=calql",)),
    "cql": Arm("cql", ("algo=cql",)),
    "iql": Arm("iql", ("algo=iql",)),
    "disc_golf": Arm(None, ("algo=disc_golf",)),
    "beta-0": Arm("calql", ("algo.beta=0",)),
    "beta-inf": Arm("calql", ("algo.beta=inf",)),
    "self": Arm("calql", ("algo.check=self",)),
    "actor": Arm("calql", ("algo.gate=actor",)),
}
OFFLINE, ONLINE = (f"algo.{phase}._target_=scripts.trust_designs" for phase in ("offline", "online"))
DESIGNS = {  # run only when named
    "o2o-5-step": Arm("calql", ("replay.n_step=5",)),
    "calql-5-step": Arm("calql", ("algo=calql", "replay.n_step=5")),
    "no-penalty": Arm("calql", ("algo.online.penalty.weight=0",)),
    "masks": Arm("masks", (f"{ONLINE}.MaskedTrust",)),
    "priors": Arm("priors", (f"{ONLINE}.PriorTrust",)),
    "two-chains": Arm("calql", (f"{ONLINE}.TwoChains",)),
    "trusted-cloning": Arm("calql", (f"{ONLINE}.TrustedCloning",)),
}
PRETRAININGS = {name: [f"algo={name}"] for name in ("calql", "cql", "iql")} | {
    "masks": ["algo=calql", f"{OFFLINE}.MaskedCalQL"],
    "priors": ["algo=calql", f"{OFFLINE}.PriorCalQL"],
}
SMALL_FILES = ("config.yaml", "metrics.jsonl", "summary.json")  # the summary last: it marks a whole run


def pretrain(folder: Path, overrides: Sequence[str]) -> None:
    """Once: a job that needs it meanwhile waits."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        o2o.train(*overrides, "online.steps=0", "eval.every=1000000", f"run_dir={folder}")


def run(task_name: str, arm_name: str, seed: int, options: argparse.Namespace) -> None:
    task, arm = TASKS[task_name], (ARMS | DESIGNS)[arm_name]
    name = Path(task_name, f"{arm_name}-seed{seed}")
    folder, kept = options.work / name, options.results / name
    if (kept / "summary.json").exists():
        return
    shared = [*COMMON, *DATA[task.data], f"seed={seed}", *options.overrides]
    own = [*arm.overrides, *task.change, f"run_dir={folder}"]
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log.txt").open("a") as log, contextlib.redirect_stdout(log):
        if arm.pretraining:
            source = options.work / "pretraining" / f"{task.data}-{arm.pretraining}-seed{seed}"
            pretrain(source, [*shared, *PRETRAININGS[arm.pretraining]])
            own.append(f"init_from={source}")
        shared = [word for word in shared if not word.startswith(("offline.", "algo.offline."))]
        summary = o2o.train(*shared, *own)

    kept.mkdir(parents=True, exist_ok=True)
    if (arm_name, seed) == ("o2o", 0):
        shutil.copytree(folder / "maps", kept / "maps", dirs_exist_ok=True)
    for file in SMALL_FILES:
        shutil.copy(folder / file, kept / file)
    print(f"{name}: {summary['offline_score']:.0f} → {summary['final_score']:.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="passed to every run")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--arms", nargs="+", choices=ARMS | DESIGNS, default=list(ARMS))
    parser.add_argument("--seeds", nargs="+", type=int, help="default: 0 to 4, or 0 to 2 on the ant")
    parser.add_argument("--jobs", type=int, default=-1, help="runs at a time; default: one per core")
    parser.add_argument("--work", type=Path, default="sweeps/trust-study", help="for runs and the report")
    parser.add_argument(
        "--results", type=Path, help="gets each run's small files, and runs that it holds are skipped"
    )
    options = parser.parse_args()
    options.results = options.results or options.work / "results"
    jobs = [
        joblib.delayed(run)(task, arm, seed, options)
        for task in options.tasks
        for arm, seed in itertools.product(options.arms, options.seeds or range(TASKS[task].seeds))
    ]
    try:
        joblib.Parallel(options.jobs, batch_size=1)(jobs)
        o2o.write_report([options.results], options.work / "report")
    except (o2o.O2OError, OSError) as error:
        sys.exit(one_line(error))
    print(f"report  {options.work / 'report' / 'index.html'}")


if __name__ == "__main__":
    main()
