"""The packages that a GPU machine with the usual scientific stack lacks: fetched here, installed there.

That stack is pip, pytest, pytest-xdist, NumPy, SciPy, matplotlib, h5py, absl-py, cloudpickle, etils, imageio,
joblib, pathspec, psutil, PyYAML, tqdm, typer, xxhash and zipp.
"""

import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MOST_BYTES = 55_000_000
# No check logs to wandb, renders or launches a sweep, and wandb or ffmpeg would break the size limit.
BINARY = (
    *("gymnasium", "farama-notifications", "gymnasium-robotics", "pettingzoo", "mujoco", "glfw", "minari"),
    *("hydra-core", "omegaconf", "platformdirs"),
    # The machine's own typing_extensions may be too old for pydantic.
    *("pydantic", "pydantic_core", "annotated-types", "typing-inspection", "typing_extensions"),
    *("hatchling", "tomlkit", "trove-classifiers"),  # to build o2o from the checkout
)
SOURCE_ONLY = ("antlr4-python3-runtime",)
PLATFORMS = ("manylinux2014_x86_64", *(f"manylinux_2_{glibc}_x86_64" for glibc in range(17, 29)))


def fetch(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        sys.exit(f"error: {folder} is not an empty folder, and two versions of a wheel can't be installed.")
    target = ("--only-binary=:all:", "--python-version=3.12", "--implementation=cp")
    platforms = [f"--platform={name}" for name in PLATFORMS]
    with tempfile.TemporaryDirectory() as staging:
        for arguments in (
            ("download", "--dest", staging, *target, *platforms, *BINARY),
            ("wheel", "--wheel-dir", staging, *SOURCE_ONLY),
        ):
            pinned = ("--quiet", "--no-deps", "--constraint", str(ROOT / "constraints.txt"))
            if subprocess.run([sys.executable, "-m", "pip", *arguments, *pinned]).returncode:
                sys.exit("error: pip could not fetch the wheels; its reason is above.")
        size = sum(wheel.stat().st_size for wheel in Path(staging).iterdir())
        if size > MOST_BYTES:
            sys.exit(f"error: the wheels take {size / 1e6:.1f} MB, over the limit of {MOST_BYTES / 1e6:.0f}.")
        folder.mkdir(parents=True, exist_ok=True)
        for wheel in Path(staging).iterdir():
            shutil.move(wheel, folder)
    print(f"{folder} holds {size / 1e6:.1f} MB of wheels.")


def layered_environment(folder: Path) -> tuple[str, str]:
    """The Python and the package folder of a new environment that falls back on this one's packages.

    PYTHONPATH would not do, since a test or the benchmark may set its own for a child process.
    """
    venv.create(folder, symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(folder)})
    inherited = [path for path in sys.path if path in (*site.getsitepackages(), site.getusersitepackages())]
    lines = [f"import site; site.addsitedir({path!r})\n" for path in inherited]
    Path(packages, "inherited.pth").write_text("".join(lines))
    return str(folder / "bin" / "python"), packages


def install_commands(python: str, packages: str, wheels: Path) -> list[list[str]]:
    pip = [python, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile", "--target", packages]
    return [[*pip, *map(str, sorted(wheels.glob("*.whl")))], [*pip, "--no-build-isolation", str(ROOT)]]
