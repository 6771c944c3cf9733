"""Names the formats that are not read, so that an intact file isn't called damaged."""

import zipfile
from pathlib import Path

from o2o.errors import O2OError

CONVERT = "Save its columns of steps with numpy.savez, or pass them to o2o.train as data=."
BY_START = {
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow or Feather file",
    b"\x93NUMPY": "a single NumPy array (.npy)",
    b"MATLAB 5": "a MATLAB file",
    b"#ROSBAG": "a ROS bag",
    b"\x89MCAP": "an MCAP recording",
    b"SQLite format": "an SQLite database",
}
BY_SUFFIX = {
    ".csv": "a CSV file",
    ".tsv": "a TSV file",
    ".json": "a JSON file",
    ".jsonl": "a JSON Lines file",
    ".arrow": "an Arrow file",
    ".safetensors": "a safetensors file",
    ".tfrecord": "a TFRecord file, as RLDS has",
}
BY_ZIP_MEMBER = {
    "policy.pth": "a Stable-Baselines3 model, which holds no steps",
    "data.pkl": "a PyTorch file",
    "workbook.xml": "an Excel workbook",
    ".zgroup": "a zipped Zarr store",
}
BY_FOLDER_MEMBER = {
    "meta/info.json": "a LeRobot dataset",
    ".zgroup": "a Zarr store",
    "zarr.json": "a Zarr store",
    "features.json": "a TensorFlow dataset, as RLDS has",
    "dataset_info.json": "a Hugging Face dataset",
}
PACKED = {b"\x1f\x8b": "gzip", b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "Zstandard"}


def refuse_other_file(path: Path, start: bytes) -> None:
    """`start` is its first bytes."""
    if not start:
        raise O2OError(f"{path} is empty.")
    if start.startswith(b"version https://git-lfs"):
        raise O2OError(f"{path} is a Git LFS pointer, and not the data. Fetch that with git lfs pull.")
    members = _zip_members(path)
    names = [name for magic, name in BY_START.items() if start.startswith(magic)]
    names += [name for member, name in BY_ZIP_MEMBER.items() if member in members]
    packings = [name for magic, name in PACKED.items() if start.startswith(magic)]
    packings += ["zip"] * bool(members and not any(member.endswith(".npy") for member in members))
    if packings and not names:
        raise O2OError(f"{path} is packed with {packings[0]}. Unpack it first.")
    if not members:
        names += [name for suffix, name in BY_SUFFIX.items() if path.suffix.lower().split("-")[0] == suffix]
    if names:
        raise O2OError(f"{path} is {names[0]}, and that format is not read. {CONVERT}")


def refuse_other_folder(path: Path) -> None:
    for member, name in BY_FOLDER_MEMBER.items():
        if (path / member).exists():
            raise O2OError(f"{path} is {name}, and that format is not read. {CONVERT}")


def _zip_members(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {Path(name).name for name in archive.namelist()}
    except zipfile.BadZipFile:
        return set()
