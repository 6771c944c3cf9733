import signal
from pathlib import Path

import pytest

import o2o
from o2o.cli.main import main
from o2o.cli.sweep import job_folder, unnamed_keys
from o2o.cli.train import SweepNotices
from o2o.runs.folder import RunFolder
from o2o.settings.request import Request
from tests.support import TINY, TINY_ONLINE, read_metrics, refusal


def test_each_job_has_its_own_folder_and_a_second_sweep_skips_the_finished(finished_run, capsys):
    main(["train", "-m", *TINY, "seed=0,1", "run_dir=sweep"])
    runs = [read_metrics(path.parent) for path in Path("sweep").glob("*/summary.json")]
    assert sorted(run == read_metrics(finished_run) for run in runs) == [False, True]
    main(["train", "-m", *TINY, "seed=2,1,0", "run_dir=sweep"])
    assert capsys.readouterr().out.count("already finished") == 2
    assert len(list(Path("sweep").glob("*/summary.json"))) == 3


def test_a_sweep_is_extended_and_its_jobs_can_be_passed_back(finished_run, capsys):
    main(["train", "-m", *TINY, "online.steps=0", "seed=0,1", "run_dir=sweep"])
    main(["train", *TINY, "seed=0,1", "wandb.project=other", "run_dir=sweep", "-m"])
    assert capsys.readouterr().out.count("Resuming from online step 0") == 2
    first = min(Path("sweep").glob("*/summary.json")).parent
    main(["train", *TINY_ONLINE, f"init_from={first}", "run_dir=β=20, (it's new)"])
    assert Path("β=20, (it's new)/summary.json").exists()


def test_job_folders_are_single_distinct_names():
    assert job_folder(["seed=0", "run_dir=x", "algo=calql", "workers=2"], ["workers"]) == "algo-calql+seed-0"
    assert unnamed_keys(["workers=2", "online.steps=10,20", "seed=0"]) == ["workers"]
    names = {job_folder([f"task.dataset={path}"], []) for path in ("../a/b", "../a_b", "x" * 300, "x" * 301)}
    assert len(names) == 4
    assert all("/" not in name and len(name) < 255 for name in names)


def test_each_job_returns_its_score_to_hydra(monkeypatch):
    returned = []
    monkeypatch.setattr(SweepNotices, "on_job_end", lambda *_, job_return, **__: returned.append(job_return))
    monkeypatch.setattr("o2o.cli.train.run_checked", lambda job: {"final_score": 7 * job.settings.seed})
    main(["train", "-m", "seed=1,2"])
    assert [job.return_value for job in returned] == [7, 14]


def test_a_run_and_a_sweep_do_not_share_a_folder(finished_run):
    assert "holds a single run" in refusal("train", "-m", *TINY, f"run_dir={finished_run}")
    Path("sweep").mkdir()
    Path("sweep/multirun.yaml").touch()
    assert "Add -m" in refusal("train", *TINY, "run_dir=sweep")


def test_flags_may_stand_between_overrides():
    Path("a=b").mkdir()
    request = Request.parse("train", ["seed=0", "-m", "algo=cql", "--config-dir", "a=b", "~x", "-c", "job"])
    assert (request.overrides, request.flags) == (("seed=0", "algo=cql", "~x"), ("-m", "--cfg", "job"))
    assert request.folders[-1] == Path("a=b").resolve()


EXPERIMENTS = {
    "general": "offline.steps: 7",
    "named": "when:\n  algo=sac:\n    offline.steps: 7",
    "swept": "hydra:\n  sweeper:\n    params:\n      algo: sac,cql",
}


@pytest.mark.parametrize(
    ("words", "jobs"),
    [
        (
            "algo=sac,cql,rlpd,disc_golf offline.steps=7 offline.n_step=2",
            {
                "algo-sac": 0,
                "algo-cql+offline.n_step-2+offline.steps-7": 7,
                "algo-rlpd": 0,
                "algo-disc_golf": 0,
            },
        ),
        ("algo=sac,rlpd offline.steps=7", {"algo-sac+offline.steps-7": 7, "algo-rlpd+offline.steps-7": 7}),
        ("algo=sac,cql +e=general", {"+e-general+algo-sac": 0, "+e-general+algo-cql": 7}),
        ("algo=sac,cql +e=named", {"+e-named+algo-sac": 7, "+e-named+algo-cql": 4000}),
        ("+e=swept offline.steps=7", {"+e-swept+algo-sac": 0, "+e-swept+algo-cql+offline.steps-7": 7}),
    ],
)
def test_an_algorithm_stays_from_scratch_unless_it_is_asked_by_name(words, jobs, monkeypatch):
    Path("mine/e").mkdir(parents=True)
    for name, text in EXPERIMENTS.items():
        Path(f"mine/e/{name}.yaml").write_text(f"# @package _global_\n{text}\n")
    ran = {}

    def note(job):
        ran[job.run_dir.name] = job.settings.offline.steps
        return {"final_score": 0}

    monkeypatch.setattr("o2o.cli.train.run_checked", note)
    main(["train", "-m", *words.split(), *["--config-dir", "mine"] * ("+e" in words)])
    assert ran == jobs
    assert {path.name for path in Path("sweeps").glob("*/")} <= jobs.keys()


def test_a_run_that_was_pretrained_by_name_is_not_taken_for_one_from_scratch():
    short = (*TINY, "online.steps=1", "run_dir=sweep")
    main(["train", "-m", *short, "algo=sac"])  # the folder that 0.3.0 gave it in any sweep
    main(["train", "-m", *short, "algo=sac,cql"])
    assert [row.method for row in o2o.read_report("sweep").rows] == ["cql", "sac", "sac offline.steps=20"]


def test_a_signal_during_a_jobs_last_moment_still_stops_the_sweep(monkeypatch):
    finish = RunFolder.finish

    def signalled(folder, summary):
        signal.raise_signal(signal.SIGTERM)
        finish(folder, summary)

    monkeypatch.setattr(RunFolder, "finish", signalled)
    with pytest.raises(SystemExit, match="143"):
        main(["train", "-m", *TINY, "online.steps=1", "seed=0,1", "run_dir=sweep"])
    assert (
        len(list(Path("sweep").glob("*/summary.json"))) == len(list(Path("sweep").glob("*/config.yaml"))) == 1
    )
