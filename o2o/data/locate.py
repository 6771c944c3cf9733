"""From what the user typed for `task.dataset` to files on this machine."""

import re
import zipfile
from pathlib import Path

import minari
from minari.dataset.minari_dataset import DATASET_ID_RE
from minari.storage import get_dataset_path

from o2o.d4rl.catalogue import is_d4rl
from o2o.data import d4rl, ogbench
from o2o.data.columns import VECTORS, find
from o2o.data.flat_file import FlatFile
from o2o.data.legacy import refuse_legacy_name
from o2o.data.lent import IN_MEMORY, lent_table
from o2o.data.locks import bookkeeping_path, dataset_lock
from o2o.data.minari_folder import MinariFolder
from o2o.data.other_formats import refuse_other_folder
from o2o.data.source import Source
from o2o.errors import O2OError, did_you_mean
from o2o.tasks.environment import is_ogbench


def open_source(dataset: str, *, can_generate: bool, env_id: str | None = None) -> Source:
    """Opens a path, or a Minari id or a D4RL or OGBench name, which is downloaded if it is not here."""
    if dataset == IN_MEMORY:
        return d4rl.as_published(FlatFile(Path("data"), lent_table()), env_id)
    path = Path(dataset).expanduser()
    if path.is_file() and is_ogbench(env_id or "") and _has_no_rewards(path):
        return ogbench.OgbenchFile(path, str(env_id))
    if path.exists():
        return d4rl.as_published(_open_path(path), env_id)
    if is_d4rl(dataset):
        return d4rl.open_by_name(dataset, env_id)
    if ogbench.NAME.fullmatch(dataset):
        return ogbench.open_by_name(dataset)
    if not DATASET_ID_RE.match(dataset):
        raise O2OError(f"task.dataset={dataset}: no such file or folder.")
    if not re.search(r"-v\d+$", dataset):
        raise O2OError(
            f"task.dataset={dataset} is not a file or folder, and a Minari id needs a version, as in "
            f"D4RL/antmaze/umaze-v1.{did_you_mean(dataset, ['generated'])}"
        )
    if not _is_local(dataset):
        refuse_legacy_name(dataset)
        _download(dataset, can_generate)
    return _open_path(get_dataset_path(dataset))


def is_here(dataset: str) -> bool:
    """Whether opening it would download and generate nothing."""
    is_id = bool(DATASET_ID_RE.match(dataset) and re.search(r"-v\d+$", dataset))
    return dataset == IN_MEMORY or Path(dataset).expanduser().exists() or (is_id and _is_local(dataset))


def _has_no_rewards(path: Path) -> bool:
    """As OGBench's own files, unlike a recording of one's own in its environments."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as file:
        return not find([Path(name).stem for name in file.namelist()], VECTORS["rewards"])


def _open_path(path: Path) -> Source:
    if path.is_file() and path.name not in ("main_data.hdf5", "metadata.json"):
        return FlatFile(path)
    folder = path.parent if path.is_file() else path
    for candidate in (folder / "data", folder):
        if (candidate / "metadata.json").is_file():
            return MinariFolder(candidate)
    refuse_other_folder(folder)
    raise O2OError(f"{path} is not a Minari dataset: it has no data/metadata.json.")


def _is_local(dataset_id: str) -> bool:
    present = get_dataset_path(dataset_id).joinpath("data", "metadata.json").exists()
    return present and not bookkeeping_path(dataset_id, ".unfinished").exists()


def _download(dataset_id: str, can_generate: bool) -> None:
    with dataset_lock(dataset_id):
        if _is_local(dataset_id):
            return
        # Minari takes any folder for a finished download, even one that was cut off.
        marker = bookkeeping_path(dataset_id, ".unfinished")
        marker.touch()
        print(f"Downloading {dataset_id} to {get_dataset_path()}", flush=True)
        try:
            minari.download_dataset(dataset_id, force_download=True)
        except Exception as error:  # each remote's client raises its own kinds
            if not get_dataset_path(dataset_id).exists():
                marker.unlink()
            advice = " To train on data generated here instead, pass task.dataset=generated." * can_generate
            cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            if listed := re.search(r"latest compatible version of this dataset: (\S+)$", cause):
                raise O2OError(
                    f"Minari's index doesn't list {dataset_id}, but has {listed[1]}. That is other data, "
                    f"whose scores don't compare. To train on it, pass task.dataset={listed[1]}."
                ) from error
            raise O2OError(f"The download of {dataset_id} failed: {cause}.{advice}") from error
        marker.unlink()
