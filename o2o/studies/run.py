"""Runs a study into its folder, which never loses a training run or another study."""

import json
import time
from pathlib import Path
from typing import Any

import yaml

from o2o.common.files import remove_partial, staging_folder, write_text
from o2o.common.nested import first_difference, merged
from o2o.errors import O2OError
from o2o.runs.folder import RunFolder
from o2o.studies.base import Study
from o2o.studies.results import Results
from o2o.studies.summary import FORMAT_VERSION, describe, summarize, write_trials

# What a study or a training run writes.
OUTPUTS = ("summary.json", "metrics.jsonl", "checkpoints", "*.png", "*.pdf", "*.csv")


def _check_accepts(folder: Path, settings: dict[str, Any]) -> None:
    config = folder / "config.yaml"
    if folder.exists() and not folder.is_dir():
        raise O2OError(f"run_dir={folder} is a file.")
    if not config.exists():
        if found := next((path for pattern in OUTPUTS for path in folder.glob(pattern)), None):
            raise O2OError(f"{found} exists without a config.yaml beside it. Choose another run_dir.")
        return
    try:
        stored = yaml.safe_load(config.read_bytes())
    except yaml.YAMLError as error:
        raise O2OError(f"{config} is not valid YAML. Choose another run_dir.") from error
    if not isinstance(stored, dict) or not isinstance(stored.get("study"), dict):
        raise O2OError(f"{folder} holds a training run or other work, not a study. Choose another run_dir.")
    if (kind := stored["study"].get("_target_")) != settings["study"]["_target_"]:
        raise O2OError(f"{folder} holds another study, {kind}. Choose another run_dir.")
    stored = merged(settings, stored) | {"run_dir": settings["run_dir"]}  # it may predate a setting
    if difference := first_difference(stored, settings):
        raise O2OError(f"{folder} holds a study with {difference}. Match it, or choose another run_dir.")


def _finished_summary(folder: Path) -> dict[str, Any] | None:
    path = folder / "summary.json"
    if not path.exists():
        return None
    try:
        summary = json.loads(path.read_bytes())
        if (found := summary["format_version"]) != FORMAT_VERSION:
            raise O2OError(f"{folder} has format {found}, and this o2o reads {FORMAT_VERSION}. Upgrade o2o.")
        describe(summary)  # reads every part that is printed later
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise O2OError(f"{path} is damaged; delete it to run the study again.") from error
    return summary


def _save(folder: Path, settings: dict[str, Any], results: Results, summary: dict[str, Any]) -> None:
    """The settings land first and the summary last, so a folder with a summary is whole."""
    from o2o.studies.figures import save_figure  # late, so that a refusal doesn't wait for matplotlib

    remove_partial(folder)
    with staging_folder(folder) as staged:
        for name, rows in results.figures.items():
            save_figure(staged, name, rows)
        write_trials(staged / "trials.csv", results)
        write_text(folder / "config.yaml", yaml.safe_dump(settings, sort_keys=False))
        for path in sorted(staged.iterdir()):
            path.replace(folder / path.name)
    write_text(folder / "summary.json", json.dumps(summary, indent=2, allow_nan=False) + "\n")


def run(study: Study, settings: dict[str, Any]) -> dict[str, Any]:
    """Returns the summary. A folder that holds this very study, finished, is left as it is."""
    folder = Path(settings["run_dir"]).expanduser()
    _check_accepts(folder, settings)  # before the lock file is written into someone else's folder
    with RunFolder(folder).locked():
        _check_accepts(folder, settings)
        if summary := _finished_summary(folder):
            print(f"{folder} has already finished.")
        else:
            started = time.process_time()
            try:
                results = study.run()
            except MemoryError as error:
                raise O2OError(f"The study doesn't fit in memory; make it smaller. {error}") from error
            summary = summarize(study, results, time.process_time() - started)
            _save(folder, settings, results, summary)
    print(f"{describe(summary)}\nThe figures and numbers are in {folder}")
    return summary
