"""Offline-to-online reinforcement learning."""

import importlib
from typing import Any

_HOMES = {
    "train": "o2o.cli.train",
    "sources": "o2o.cli.train",
    "resume": "o2o.cli.resume",
    "finetune": "o2o.cli.finetune",
    "export": "o2o.cli.export",
    "collect": "o2o.cli.collect",
    "inspect": "o2o.cli.inspect",
    "evaluate": "o2o.cli.eval",
    "study": "o2o.cli.study",
    "load_policy": "o2o.evaluation.trained",
    "dry_run": "o2o.cli.train",
    "status": "o2o.cli.status",
    "read_report": "o2o.cli.report",
    "write_report": "o2o.cli.report",
    "O2OError": "o2o.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    # Loaded on use, so that worker processes and `o2o --help` don't import torch.
    if name not in _HOMES:
        raise AttributeError(f"module 'o2o' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
