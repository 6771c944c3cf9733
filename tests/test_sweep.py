from pathlib import Path

from o2o.cli.main import main
from o2o.cli.sweep import job_folder
from tests.support import TINY, read_metrics


def test_each_job_has_its_own_folder_and_a_second_sweep_skips_the_finished(finished_run, capsys):
    main(["train", "-m", *TINY, "seed=0,1", "run_dir=sweep"])
    runs = [read_metrics(path.parent) for path in Path("sweep").glob("*/summary.json")]
    assert sorted(run == read_metrics(finished_run) for run in runs) == [False, True]
    main(["train", "-m", *TINY, "seed=2,1,0", "run_dir=sweep"])
    assert capsys.readouterr().out.count("already finished") == 2
    assert len(list(Path("sweep").glob("*/summary.json"))) == 3


def test_job_folders_are_single_distinct_names():
    assert job_folder(["seed=0", "run_dir=x", "algo=calql"]) == "algo=calql,seed=0"
    names = {job_folder([f"task.dataset={path}"]) for path in ("../a/b", "../a_b", "x" * 300, "x" * 301)}
    assert len(names) == 4
    assert all("/" not in name and len(name) < 255 for name in names)
