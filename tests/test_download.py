"""Minari's real download client, against a stand-in for its remote on this machine."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlparse

import minari
import pytest

from tests.datasets import MIRRORED, episode, load, spec_of, write_minari
from tests.support import MADE_UP, SHORT, refusal, run_command

ANT, DATASET_ID = "AntMaze_UMaze-v4", "D4RL/antmaze/umaze-v1"
REPOSITORY, COMMIT = "farama-minari/D4RL", "0" * 40


class Remote(BaseHTTPRequestHandler):
    def content(self):
        path, files = unquote(urlparse(self.path).path), self.server.files
        if path == "/api/datasets":
            return json.dumps([{"id": REPOSITORY}]).encode()
        if "/tree/" in path:
            tree = [{"type": "file", "path": name, "size": len(files[name]), "oid": COMMIT} for name in files]
            return json.dumps(tree).encode()
        if path.startswith(f"/api/datasets/{REPOSITORY}"):
            listing = [{"rfilename": name} for name in files]
            return json.dumps({"id": REPOSITORY, "sha": COMMIT, "siblings": listing}).encode()
        name = path.partition("/resolve/")[2].partition("/")[2]
        return None if name.endswith(self.server.withheld) else files.get(name)

    def do_HEAD(self):
        self.server.requests += 1
        body = self.content()
        self.send_response(403 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"")))
        self.send_header("ETag", hashlib.sha1(body or b"").hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        return body or b""

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def remote(tmp_path):
    write_minari(
        [episode(ANT, [0, 0, 1, 1, 1]), episode(ANT, [0] * 4)],
        spec_of(ANT),
        "remote/antmaze/umaze-v1",
        evaluation=spec_of(ANT, maze_map=MIRRORED),
        dataset_id=DATASET_ID,
        minari_version=minari.__version__,
    )
    root = Path("remote")
    (root / "antmaze" / "namespace_metadata.json").write_text("{}")
    (root / "namespace_metadata.json").write_text(
        json.dumps({"datasets": [DATASET_ID], "namespaces": ["D4RL/antmaze"]})
    )
    with ThreadingHTTPServer(("127.0.0.1", 0), Remote) as server:
        server.files = {
            str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()
        }
        server.withheld, server.requests = (), 0
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def train(remote, run_dir):
    return run_command(
        *("train", "task=antmaze-umaze", *SHORT, MADE_UP, "task.max_episode_steps=5", f"run_dir={run_dir}"),
        HF_ENDPOINT=f"http://127.0.0.1:{remote.server_port}",
        HF_HUB_OFFLINE="0",
        HF_HUB_DISABLE_TELEMETRY="1",
        HF_HOME=str(Path("hf").resolve()),
        MINARI_DATASETS_PATH=str(Path("minari").resolve()),
    )


def test_a_cut_off_download_fails_clearly_then_completes_and_is_kept(remote):
    remote.withheld = ("main_data.hdf5",)
    code, output = train(remote, "run")
    assert code == 1
    assert f"The download of {DATASET_ID} failed" in output
    assert "task.dataset=generated" in output
    assert "Traceback" not in output
    assert not Path("run").exists()
    assert not Path("minari/o2o").exists()

    remote.withheld = ()
    code, output = train(remote, "run")
    assert code == 0, output
    assert "preset=paper" in output
    summary = json.loads(Path("run/summary.json").read_text())["dataset"]
    assert (summary["name"], summary["transitions"], summary["terminals"]) == (DATASET_ID, 7, 1)

    remote.requests = 0
    assert train(remote, "again")[0] == 0
    assert remote.requests == 0


@pytest.mark.parametrize("override", ["task.dataset=maze2d-medium-v1", "task=maze2d-medium-v1"])
def test_a_legacy_name_points_to_minaris_different_data(override):
    message = refusal("train", override)
    assert "D4RL/pointmaze/medium-v2" in message
    assert "the data differs" in message


def test_an_id_without_a_version_leaves_no_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    assert "needs a version" in refusal("train", "task.dataset=D4RL/antmaze/umaze")
    assert not list(tmp_path.rglob("D4RL"))


def test_another_version_in_the_index_is_named_and_never_taken(monkeypatch):
    newer = "D4RL/antmaze/umaze-v2"
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("minari").resolve()))
    index = {newer: {"minari_version": minari.__version__}}
    monkeypatch.setattr("minari.storage.hosting.list_remote_datasets", lambda **_: index)
    episodes = [episode(ANT, [0, 0, 1], terminated=True), episode(ANT, [0] * 4)]
    write_minari(episodes, spec_of(ANT, continuing_task=False), f"minari/{newer}")
    assert f"pass task.dataset={newer}." in refusal("inspect", "task=antmaze-umaze", MADE_UP)
    assert len(load(newer, task="antmaze-umaze").transitions) == 7
