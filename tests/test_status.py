"""What a sweep will do, and what it has done."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import o2o
from o2o.cli.main import main
from o2o.runs.attempts import is_held
from o2o.runs.folder import RunFolder
from o2o.runs.plan import FILE, Entry, Plan
from o2o.training.phases import OnlinePhase
from tests.report_runs import write_run
from tests.support import ROOT, TINY, TINY_ONLINE, refusal

SWEEP = ("-m", *TINY, "online.steps=20", "run_dir=sweep")
STEPS = {"offline": 100, "online": 200}


def states(folder="sweep"):
    return [job.state for job in o2o.status(folder).jobs]


def files(*folders):
    return {path: path.stat().st_mtime_ns for folder in folders for path in Path(folder).rglob("*")}


def write_timed(path, *lines, finished=False):
    """Each line is a phase, a step and the seconds so far."""
    write_run(path, finished=finished)
    records = [dict(zip(("phase", "step", "time/elapsed_s"), line, strict=True)) for line in lines]
    records[0] |= {"eval/return": 3, "eval/success": 0.25}
    Path(path, "metrics.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))


def at_online_step(monkeypatch, step, happen):
    advance = OnlinePhase.advance

    def watched(phase):
        if phase.step == step:
            happen()
        advance(phase)

    monkeypatch.setattr(OnlinePhase, "advance", watched)


def test_a_sweep_shows_each_state_as_it_goes(finished_run, monkeypatch, capsys):
    seen = []

    def look():
        seen.append(states())
        if len(seen) == 2:
            raise ValueError("a bug\nof two lines")
        if len(seen) == 3:
            signal.raise_signal(signal.SIGTERM)

    at_online_step(monkeypatch, 12, look)
    with pytest.raises(SystemExit, match="143"):
        main(["train", *SWEEP, "algo.beta=1,2,3,4"])
    assert seen[0] == ["running", *["not started"] * 3]
    done, failed, stopped, waiting = o2o.status("sweep").jobs
    assert states() == ["finished", "failed", "stopped", "not started"]
    assert done.score == RunFolder(done.folder).summary()["final_score"] and done.seconds_left is None
    assert failed.cause == "ValueError: a bug of two lines" == o2o.status(failed.folder).jobs[0].cause
    assert (stopped.phase, stopped.step) == ("online", 13) and stopped.seconds_left > 0
    assert (waiting.step, waiting.steps) == (None, {"offline": 20, "online": 20})
    main(["status", "sweep"])
    printed = capsys.readouterr().out
    assert f"algo.beta=4 (…{waiting.folder.name[-9:]})  not started" in printed
    assert "online 13/20" in printed and "4 jobs: 1 not started, 1 stopped, 1 failed, 1 finished." in printed

    o2o.resume(failed.folder)
    assert states()[1] == "finished" and not (failed.folder / "failure.json").exists()
    foreseen = o2o.dry_run(*SWEEP, "algo.beta=1,2,3,4")
    assert [job.state for job in foreseen.jobs] == states() and "2 to run, 2 already finished" in str(
        foreseen
    )
    assert o2o.dry_run(*SWEEP, "algo.beta=1", "online.steps=40").jobs[0].state == "stopped"


def test_a_killed_job_is_stopped_and_looking_disturbs_no_lock():
    write_run("sweep/a", finished=False)
    program = "import filelock\nwith filelock.FileLock('sweep/a/.lock'): print(flush=True); input()"
    with subprocess.Popen(
        [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as job:
        job.stdout.readline()
        before = files("sweep")
        assert states() == states("sweep/a") == ["running"] and files("sweep") == before
        assert is_held(Path("sweep/a/.lock"))
        job.kill()
    assert states() == ["stopped"]


def test_a_job_runs_from_before_it_has_a_folder_and_a_refused_one_leaves_none():
    plan, entry = Plan(Path("sweep")), Entry(overrides=[], steps=STEPS)
    with pytest.raises(o2o.O2OError), plan.running("a", entry):
        assert states() == ["running"]
        with RunFolder(Path("sweep/a")).locked():
            raise o2o.O2OError("No data.")
    (job,) = o2o.status("sweep").jobs
    assert (job.state, job.cause) == ("failed", "No data.") and not job.folder.exists()
    plan.add({"a": entry})
    assert states() == ["not started"]


def test_a_refused_command_is_no_failure_of_the_run_that_is_there(finished_run):
    shutil.copytree(finished_run, "run")
    Path("run/summary.json").unlink()
    assert "seed" in refusal("train", *TINY, "seed=5", "run_dir=run")
    assert states("run") == ["stopped"]


def test_the_time_left_is_from_a_jobs_own_speed_or_else_its_other_seeds():
    names = ["seed-0", "seed-1", "seed-2", "algo-iql+seed-0"]
    Plan(Path("sweep")).add(
        {name: Entry(overrides=name.replace("-", "=").split("+"), steps=STEPS) for name in names}
    )
    write_timed("sweep/seed-0", ("offline", 50, 60), ("offline", 100, 110), ("online", 50, 310))
    write_timed("sweep/seed-1", ("offline", 20, 60))
    write_timed("sweep/algo-iql+seed-0", ("offline", 40, 80))
    jobs = o2o.status("sweep").jobs
    # Seconds a step: 1 and then 4 for seed 0, 3 for seed 1, and 2 for IQL.
    assert [job.seconds_left for job in jobs] == [150 * 4, 80 * 3 + 200 * 4, 100 * 2 + 200 * 4, 60 * 2]
    assert [job.may_take_longer for job in jobs] == [False, False, False, True] and jobs[0].score == 25
    assert "over 2 min" in str(o2o.status("sweep"))


def test_runs_without_a_plan_show_what_they_have():
    assert states(ROOT / "tests/stored/run-v1") == ["finished"]
    assert states(ROOT / "results/d4rl-stand-ins.zip") == ["finished"] * 7
    RunFolder(write_run("sweep/a", finished=False, old=True)).note_divergence("critic/q is not finite")
    write_run("sweep/b\x1b", scores=(), finished=False)
    (write_run("sweep/c") / "summary.json").write_text("{")
    diverged, begun, damaged = o2o.status("sweep").jobs
    assert states() == ["failed", "stopped", "failed"] and (begun.step, begun.score) == (0, None)
    assert diverged.cause == "critic/q is not finite" and "damaged" in damaged.cause
    assert "\x1b" not in str(o2o.status("sweep"))


@pytest.mark.parametrize(
    ("plan", "cause"), [(None, "no run or sweep"), ("{", "Delete it"), ('{"format_version": 9}', "Upgrade")]
)
def test_a_folder_that_tells_nothing_is_refused(plan, cause):
    assert "does not exist" in refusal("status", "sweep")
    Path("sweep").mkdir()
    if plan:
        Path("sweep", FILE).write_text(plan)
    assert cause in refusal("status", "sweep")


def test_status_loads_no_torch(finished_run):
    program = f"import o2o, sys; o2o.status({str(finished_run)!r}); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "False\n"


def test_a_dry_run_foresees_the_folders_and_the_sharing_of_the_real_one(finished_run):
    words = (*SWEEP, "online.steps=0", "algo=o2o,calql,cql,sac")
    jobs = o2o.dry_run(*words).jobs
    assert [job.pretraining for job in jobs] == [1, 1, 2, None] and not Path("sweep").exists()
    main(["train", *words])
    assert {job.folder for job in jobs} == set(Path("sweep").glob("[!.]*/"))
    assert len(list(Path("sweep/.pretraining").iterdir())) == 2 and states() == ["finished"] * 4


def test_a_dry_run_fetches_and_writes_nothing(monkeypatch, capsys):
    for name in ("MINARI_DATASETS_PATH", "O2O_CACHE_DIR", "D4RL_DATASET_DIR"):
        monkeypatch.setenv(name, name)
    main(["train", "--dry-run"])
    main(["train", "-m", "task=pointmaze-umaze,antmaze-umaze-v2", "--dry-run", "algo.beta=0,9", "seed=0,1"])
    printed = capsys.readouterr().out
    assert "1 job with 1 pretraining" in printed and "8 jobs with 4 pretrainings: 8 to run" in printed
    assert printed.count("shared by 2 jobs") == 8 and not files(".")


def test_a_dry_run_follows_folders_of_the_users_own():
    jobs = o2o.dry_run("-m", "seed=3,4", "hydra.sweep.subdir=${seed}-${hydra.job.num}").jobs
    assert [str(job.folder) for job in jobs] == ["sweeps/3-0", "sweeps/4-1"]


@pytest.mark.parametrize(
    "words",
    [
        ("-m", *TINY, "algo.gamma=0.9,2"),
        ("-m", *TINY, "run_dir=run"),
        (*TINY, "seed=0,1"),
        (*TINY, "seed=1", "run_dir=run"),
        (*TINY_ONLINE, "init_from=nowhere"),
        ("task=custom", "task.dataset=missing.hdf5"),
    ],
    ids=lambda words: words[-1],
)
def test_a_dry_run_refuses_as_the_real_command_does(words, finished_run):
    shutil.copytree(finished_run, "run")
    assert refusal("train", "--dry-run", *words) == refusal("train", *words)


def test_a_dry_run_names_the_job_that_alone_would_be_refused(finished_run, capsys):
    words = ("-m", *TINY_ONLINE, f"init_from={finished_run},nowhere")
    assert "1 of these jobs" in refusal("train", "--dry-run", *words)
    assert "nowhere has no finished pretraining" in capsys.readouterr().out
