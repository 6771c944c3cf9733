import shutil
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT, TINY, run_command


def copy_what_the_dockerfile_copies(target):
    target.mkdir()
    allowed = (ROOT / ".dockerignore").read_text().splitlines()
    for line in (ROOT / "Dockerfile").read_text().splitlines():
        for name in line.split()[1:-1] if line.startswith("COPY ") else []:
            assert f"!{name}" in allowed
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, target / name)


def test_the_dockerfiles_sources_install_from_a_git_url_and_run_elsewhere():
    """pip builds a wheel on the way, so this covers the wheel's contents too."""
    source, site = Path("source").resolve(), Path("site").resolve()
    copy_what_the_dockerfile_copies(source)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for command in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "Snapshot"]):
        subprocess.run([*git, *command], cwd=source, check=True)
    install = ["install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, f"git+{source.as_uri()}"], check=True)
    shutil.rmtree(source)

    where = "from o2o.settings.files import CONFIG_DIR; print(CONFIG_DIR)"
    assert run_command(python=("-c", where), PYTHONPATH=str(site))[1].strip() == str(site / "o2o" / "configs")
    installed = {"python": (site / "bin" / "o2o",), "PYTHONPATH": str(site)}
    for command in (["train", "-m", *TINY, "algo=o2o,iql", "online.steps=8"], ["report", "sweeps"]):
        code, output = run_command(*command, **installed)
        assert code == 0, output
    assert "iql" in Path("sweeps/report/index.html").read_text()
