import pytest
import torch

import o2o
from tests.support import TINY


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test touches the user's datasets or caches, or any host but this one."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINARI_DATASETS_PATH", str(home / "minari"))
        patch.setenv("O2O_CACHE_DIR", str(home / "cache"))
        patch.setenv("TORCHINDUCTOR_CACHE_DIR", str(home / "inductor"))
        patch.setenv("O2O_OGBENCH_DIR", str(home / "ogbench"))
        patch.setenv("O2O_OGBENCH_URL", (home / "nowhere").as_uri())
        patch.setenv("D4RL_DATASET_DIR", str(home / "d4rl"))
        patch.setenv("O2O_D4RL_URL", (home / "nowhere").as_uri())
        patch.setenv("HF_HOME", str(home / "hf"))
        patch.setenv("HF_HUB_OFFLINE", "1")
        if not torch.cuda.is_available():  # or a GPU that PyTorch can't use would stop every run
            patch.setenv("CUDA_VISIBLE_DEVICES", "")
        torch.set_num_threads(1)
        yield


@pytest.fixture(autouse=True)
def own_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory, private_folders):
    """A tiny run that tests may read, but not change."""
    run_dir = tmp_path_factory.mktemp("finished") / "run"
    o2o.train(*TINY, f"run_dir={run_dir}")
    return run_dir


def pytest_collection_modifyitems(items):
    if not torch.cuda.is_available():
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason="needs a CUDA device"))
