"""Finds the run whose pretraining another took with `init_from`."""

from pathlib import Path
from typing import Any

from o2o.errors import O2OError
from o2o.report.settings import OFFLINE_AGENT, PRETRAINING, UNSET, Settings, comparable, is_under
from o2o.runs.folder import RunFolder

MOST_LINKS = 8  # a run may borrow what was borrowed, and folders that were renamed may form a loop


def find_source(run_dir: Path, init_from: str, summary: dict[str, Any] | None) -> Settings | None:
    """The settings of the agent that was pretrained, if its folder is still there."""
    for _ in range(MOST_LINKS):
        if (found := _locate(run_dir, init_from, summary)) is None:
            return None
        run_dir, config = found
        if not config.get("init_from"):
            return {k: v for k, v in comparable(config)[1].items() if is_under(k, [OFFLINE_AGENT])}
        init_from = str(config["init_from"])
    return None


def with_source(method: Settings, source: Settings) -> Settings:
    """The run's own offline settings were never used."""
    target = f"{OFFLINE_AGENT}._target_"
    agent = source.get(target, UNSET)
    other = {} if agent == method.get(target) else {PRETRAINING: agent.rpartition(".")[2].lower()}
    return other | {k: v for k, v in method.items() if not is_under(k, [OFFLINE_AGENT])} | source


def _locate(
    run_dir: Path, init_from: str, summary: dict[str, Any] | None
) -> tuple[Path, dict[str, Any]] | None:
    """A relative path started from where the run was launched, which is mostly above its folder."""
    for base in (*run_dir.resolve().parents, Path()):
        try:
            folder = RunFolder(base / Path(init_from).expanduser())
            config = folder.settings()
            if summary is None or _could_be(config, folder.summary(), summary):
                return folder.path, config
        except (O2OError, OSError, RuntimeError, KeyError, TypeError):
            continue
    return None


def _could_be(config: dict[str, Any], own: dict[str, Any] | None, borrower: dict[str, Any]) -> bool:
    """Another run may have the name by now."""
    if own and own["dataset"]["fingerprint"] != borrower["dataset"]["fingerprint"]:
        return False
    pretraining = {"steps": config["offline"]["steps"], "seed": config["seed"]}
    return bool(config.get("init_from")) or all(
        borrower["pretraining"][k] == v for k, v in pretraining.items()
    )
