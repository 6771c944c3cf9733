"""A report reads runs inside a zip as it reads their folders."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import o2o
from o2o.cli.main import main
from tests.report_runs import write_map, write_run
from tests.support import ROOT, refusal


@pytest.fixture(autouse=True)
def archive(own_working_folder):
    for seed, final in enumerate([70, 80, 90]):
        write_map(write_run(f"runs/o2o/{seed}", (20, 50, final), seed=seed), 0, 1)
    write_run("runs/cql", changes={"algo.name": "cql"}, old=True)
    return Path(shutil.make_archive("kept/runs", "zip", "runs")).resolve()


@pytest.mark.parametrize("inside", ["", "/o2o", "/o2o/1/"])
def test_a_zip_or_a_path_in_one_gives_the_report_of_its_folder(inside):
    zipped, plain = o2o.read_report(f"kept/runs.zip{inside}"), o2o.read_report(f"runs{inside}")
    assert str(zipped) == str(plain) and list(zipped.plots) == list(plain.plots)
    assert "maps-pointmaze-umaze-o2o" in zipped.plots and not zipped.warnings


def test_the_report_of_a_zip_goes_to_the_current_folder_and_nothing_is_extracted():
    main(["report", "kept/runs.zip/cql"])
    assert ",kept/runs.zip/cql," in Path("report/runs.csv").read_text()
    assert [path.name for path in Path("kept").iterdir()] == ["runs.zip"]


def test_a_run_that_is_named_twice_is_read_once():
    report = o2o.read_report(["kept/runs.zip/o2o/0", "kept/runs.zip"])
    assert [row.seeds for row in report.rows] == [3, 1] and not report.warnings


def test_a_path_that_leads_to_no_folder_is_refused():
    assert "kept/runs.zip/iql does not exist" in refusal("report", "kept/runs.zip/iql")
    assert "config.yaml is not a folder" in refusal("report", "kept/runs.zip/cql/config.yaml")
    assert "kept/runs.zip" in refusal("report", "kept/runs.zip", "--out", "kept/runs.zip/report")


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_damaged_zip_is_refused(archive, is_cut_short):
    whole = archive.read_bytes()
    place = whole.index(b"cql/config.yaml") + 100
    archive.write_bytes(whole[:place] + (b"" if is_cut_short else bytes(50) + whole[place + 50 :]))
    assert "kept/runs.zip can't be read as a zip" in refusal("report", "kept/runs.zip/o2o")


def test_reading_old_and_new_runs_loads_no_torch(archive):
    program = f"import o2o, sys; o2o.read_report({str(archive)!r}).plots; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, text=True) == "False\n"
