import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from o2o.cli.launchers import cores_per_job, plugin_defaults
from o2o.settings.compose import compose
from o2o.settings.request import Request
from tests.support import ROOT, TINY, final_state, launch, read_metrics, refusal, run_command, same


@pytest.mark.parametrize(
    ("launcher", "cores"),
    [
        ({}, None),
        ({"n_jobs": 3}, 5),
        ({"n_jobs": -1}, 1),
        ({"n_jobs": -13}, 4),
        ({"n_jobs": 99}, 1),
        ({"submitit_folder": "", "cpus_per_task": 4}, 4),
        ({"submitit_folder": "", "cpus_per_task": None}, 6),
    ],
)
def test_jobs_divide_the_cores(launcher, cores, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "6")
    assert cores_per_job(launcher) == cores


def test_slurm_jobs_are_requeued_at_their_time_limit_unless_the_user_says_otherwise():
    def defaults(*words):
        return plugin_defaults(compose(Request.parse("train", words)))

    slurm = "hydra/launcher=submitit_slurm"
    Path("conf/site").mkdir(parents=True)
    Path("conf/site/ours.yaml").write_text(
        "# @package _global_\ndefaults: [override /hydra/launcher: submitit_slurm]"
    )
    assert defaults(slurm) == defaults("-cd", "conf", "+site=ours") == ["hydra.launcher.max_num_timeout=100"]
    assert defaults(slurm, "hydra.launcher.max_num_timeout=0") == defaults() == []


def test_parallel_jobs_generate_data_and_pretrain_once(finished_run, tmp_path):
    code, output = run_command(
        *("train", "-m", *TINY, "algo.beta=10,100.0", "run_dir=sweep"),
        *("hydra/launcher=joblib", "hydra.launcher.n_jobs=2"),
        MINARI_DATASETS_PATH=str(tmp_path / "minari"),
        O2O_CACHE_DIR=str(tmp_path / "cache"),
    )
    assert code == 0, output
    assert output.count("Generating") == output.count("Taking the sweep's shared pretraining") == 1
    (job,) = Path("sweep").glob("*beta-100*")
    assert same(final_state(job), final_state(finished_run))


def test_a_job_that_submitit_preempts_resumes_by_itself(finished_run):
    slow = ("online.steps=400", "checkpoint.every=1000", "eval.every=1000")
    process = launch("train", "-m", *TINY, *slow, "run_dir=sweep", "hydra/launcher=submitit_local")
    deadline = time.monotonic() + 200
    while not any('"online"' in path.read_text() for path in Path("sweep").glob("*/metrics.jsonl")):
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    (log,) = Path("sweep/.submitit").glob("*/*_log.out")
    (task,) = psutil.Process(int(log.parent.name)).children()  # a local job's id is its controller's pid
    task.send_signal(signal.SIGUSR2)
    output = process.communicate(timeout=200)[0]
    assert process.returncode == 0, output
    assert re.search(r"Resuming from online step [1-9]", log.read_text())
    (job,) = (path.parent for path in Path("sweep").glob("*/summary.json"))
    assert read_metrics(job)[:4] == read_metrics(finished_run)[:4]
    assert final_state(job)["step"] == 400


def test_a_signal_to_a_joblib_sweep_makes_every_job_save_and_stop(finished_run):
    endless = ("offline.steps=1000000", "checkpoint.every=1000000", "seed=0,1,2", "run_dir=sweep")
    process = launch("train", "-m", *TINY, *endless, "hydra/launcher=joblib", "hydra.launcher.n_jobs=2")
    try:
        while sum(path.stat().st_size > 0 for path in Path("sweep").glob("*/metrics.jsonl")) < 2:
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.1)
        process.terminate()
        output = process.communicate(timeout=200)[0]  # returns once no worker holds the pipe
    finally:
        process.kill()
    assert process.returncode == 128 + signal.SIGTERM and "Traceback" not in output, output
    started = [path.parent for path in Path("sweep").glob("*/config.yaml")]
    assert len(started) == 2 and not list(Path("sweep").glob(".stop*"))
    for job in started:
        assert f"saved at offline step {final_state(job)['step']}." in output


def test_output_that_nobody_reads_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "o2o", "--help"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, cwd=ROOT)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (128 + signal.SIGPIPE, b"")


def test_another_broken_pipe_is_an_error(monkeypatch):
    def broken(*_):
        raise BrokenPipeError("the simulator has gone")

    monkeypatch.setattr("o2o.cli.train.run_checked", broken)
    assert "the simulator has gone" in refusal("train")
