import platform
import socket
import struct
import subprocess
import sys
from pathlib import Path

import pytest
import wandb
from wandb.proto.wandb_internal_pb2 import Record

import o2o
from tests.support import ROOT, TINY, read_metrics


@pytest.fixture(autouse=True)
def private_wandb(monkeypatch, tmp_path):
    for name in ("CONFIG", "CACHE", "DATA"):
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / name))
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    yield
    wandb.teardown()


def history(log):
    """The phase and step of each row that a sync would send."""
    data, rows, at = log.read_bytes(), [], 7
    payload = b""
    while at < len(data):  # LevelDB's log: pieces with a header of 7 bytes, in blocks of 32 KiB
        at += left if (left := -at % 32768) < 7 else 0
        length, kind = struct.unpack_from("<HB", data, at + 4)
        payload, at = payload + data[at + 7 : at + 7 + length], at + 7 + length
        if kind in (1, 4):  # a whole record, or its last piece
            items, payload = Record.FromString(payload).history.item, b""
            values = {item.key or "/".join(item.nested_key): item.value_json for item in items}
            rows += [(key.split("/")[0], int(values[key])) for key in values if key.endswith("line/step")]
    return rows


def test_the_real_client_gets_both_phases_under_one_id_across_resumes(finished_run, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "secret-host")
    for command in ("init -q", "remote add origin /secret-remote.git"):
        subprocess.run(["git", *command.split()], check=True)
    for steps in (30, 60):
        o2o.train(*TINY, f"online.steps={steps}", "wandb.mode=offline", f"run_dir={tmp_path}/run")
    logs = list(Path("run/wandb").glob("offline-run-*/*.wandb"))
    assert [log.stem for log in logs] == [f"run-{Path('run/wandb_id').read_text()}"]
    assert history(logs[0]) == [(line["phase"], line["step"]) for line in read_metrics("run")]
    logged = b"".join(log.read_bytes() for log in logs)
    for expected in (
        b"offline/step",
        b"online/trust/fraction",
        b"o2o-pointmaze-umaze",
        b"final_score",
        b"polyak",
    ):
        assert expected in logged
    for private in ("secret-", tmp_path.parent, sys.prefix, ROOT, platform.node()):
        assert len(str(private)) < 4 or str(private).encode() not in logged
    assert not list(Path("run/wandb").glob("offline-run-*/files/*"))
    assert read_metrics("run") == read_metrics(finished_run)


def test_a_failure_does_not_stop_training(finished_run, monkeypatch, capsys):
    monkeypatch.setattr(wandb, "init", lambda **_: 1 / 0)
    o2o.train(*TINY, "wandb.mode=offline", "run_dir=run")
    assert "wandb failed" in capsys.readouterr().err
    assert read_metrics("run") == read_metrics(finished_run)


def test_it_is_off_by_default(finished_run):
    assert not list(finished_run.glob("wandb*"))
