"""The study in docs/results.md: when does trust pay? Run it again to resume."""

import argparse
import contextlib
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import filelock
import joblib

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import o2o
from o2o.errors import one_line
from o2o.runs.archive import readable
from scripts.trust import plan, tables
from scripts.trust.plan import Job

SMALL_FILES = ("config.yaml", "metrics.jsonl", "summary.json")  # the summary last: it marks a whole run


def pretrain(folder: Path, overrides: Sequence[str]) -> None:
    """Once: a job that needs it meanwhile waits."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        o2o.train(*overrides, *plan.PRETRAINING_ONLY, f"run_dir={folder}")


def run(job: Job, work: Path, results: Path, overrides: Sequence[str] = ()) -> None:
    folder, kept = work / job.path, results / job.path
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "log.txt").open("a") as log, contextlib.redirect_stdout(log):
        source = work / "pretraining" / job.pretraining_name
        offline = [word for word in overrides if not word.startswith("algo.online.")]
        pretrain(source, [*job.pretraining_overrides(), *offline])
        online = [word for word in overrides if not word.startswith(("offline.", "algo.offline."))]
        summary = o2o.train(*job.overrides(), *online, f"init_from={source}", f"run_dir={folder}")

    kept.mkdir(parents=True, exist_ok=True)
    if (job.arm, job.seed) == ("o2o", 0):
        shutil.copytree(folder / "maps", kept / "maps", dirs_exist_ok=True)
    for file in SMALL_FILES:
        shutil.copy(folder / file, kept / file)
    print(f"{job.path}: {summary['offline_score']:.0f} → {summary['final_score']:.0f}", flush=True)


def check_same_overrides(results: Path, overrides: list[str]) -> None:
    """Runs are skipped by their names, so a folder takes one set of overrides only."""
    note = readable(results) / "overrides.json"
    if results.suffix != ".zip" and not note.exists():
        results.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(overrides))
    if (earlier := json.loads(note.read_text()) if note.exists() else []) != overrides:
        raise o2o.O2OError(f"{results} holds runs with the overrides {earlier}. Choose another folder.")


def run_missing(jobs: Sequence[Job], results: Path, options: argparse.Namespace) -> None:
    held = readable(results)
    missing = [job for job in jobs if not (held / job.path.as_posix() / "summary.json").exists()]
    if missing and results.suffix == ".zip":
        raise o2o.O2OError(f"There is no {results / missing[0].path}. To run it, give --results a folder.")
    calls = (joblib.delayed(run)(job, options.work, results, options.overrides) for job in missing)
    joblib.Parallel(options.jobs, batch_size=1)(calls)


def write_report(runs: Path, out: Path) -> None:
    """With the tables' short names."""
    methods = (row.method for row in o2o.read_report(runs).rows)
    arms = {name: "beta-0" if "beta=0" in name.split() else name.split()[0] for name in methods}
    o2o.write_report([runs], out, methods={name: plan.ARMS[arm].label for name, arm in arms.items()})
    print(f"report  {out / 'index.html'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for every run; algo.online.* skips the pretraining")
    parser.add_argument("--tune", action="store_true", help="run every candidate, on the tuning seeds")
    parser.add_argument("--tasks", nargs="+", choices=plan.TASKS, default=list(plan.TASKS))
    parser.add_argument("--arms", nargs="+", choices=plan.ARMS, default=list(plan.ARMS))
    parser.add_argument("--seeds", nargs="+", type=int, help="default: 0 to 19, or 100 and 101 with --tune")
    parser.add_argument("--jobs", type=int, default=-1, help="runs at a time; default: one per core")
    parser.add_argument("--work", type=Path, default="sweeps/trust-study", help="for the whole runs")
    parser.add_argument(
        "--results",
        type=Path,
        help="a folder for each run's small files, or a zip of them; those are skipped",
    )
    options = parser.parse_args()
    results = options.results or options.work / "results"
    jobs = plan.jobs(options.tune, options.seeds)
    jobs = [job for job in jobs if job.task in options.tasks and job.arm in options.arms]
    try:
        check_same_overrides(results, options.overrides)
        run_missing(jobs, results, options)
        summaries = tables.read(results, jobs)
        for table in [tables.tuning] if options.tune else [tables.regret, tables.final, tables.verdicts]:
            print(*table(summaries), "", sep="\n")
        for replay in dict.fromkeys(job.replay for job in jobs if not options.tune):
            write_report(results / "study" / replay, options.work / f"report-{replay}")
    except (o2o.O2OError, OSError) as error:
        sys.exit(one_line(error))


if __name__ == "__main__":
    main()
