"""What a run says before it starts and when it has finished."""

import platform
from importlib.metadata import version
from statistics import fmean
from typing import Any

import torch

from o2o.data.load import Dataset
from o2o.training.experiment import Experiment

LIBRARIES = ("o2o", "torch", "numpy", "gymnasium", "gymnasium-robotics", "mujoco", "minari", "hydra-core")


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return f"{device} ({torch.cuda.get_device_name(device)})"
    return f"cpu ({torch.get_num_threads()} thread{'s' * (torch.get_num_threads() > 1)})"


def describe_plan(experiment: Experiment) -> str:
    schedule, replay = experiment.schedule, experiment.replay
    offline = f"{schedule.offline_steps:,} updates" if schedule.offline_steps else "none"
    mix = f" ({replay.offline_ratio:.0%} offline)" if replay.offline_ratio is not None else ""
    targets = f", {replay.n_step}-step targets" if replay.n_step > 1 else ""
    warmup = f", {schedule.warmup_steps:,} of warm-up" if schedule.warmup_steps else ""
    rows = {
        "run": f"{experiment.title}, seed {experiment.seed}",
        "device": describe_device(experiment.device),
        "offline": f"taken from {experiment.init_from}" if experiment.init_from else offline,
        "online": f"{schedule.online_steps:,} steps{warmup}, replay={replay.mode}{mix}{targets}",
        "eval": f"{schedule.eval_episodes} episodes every {schedule.eval_every:,} steps",
        "folder": str(experiment.run_dir),
    }
    return "\n".join(f"{name:<8}{text}" for name, text in rows.items())


def describe_dataset(dataset: Dataset) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in dataset.transitions.counts().items())
    return "\n        ".join([f"data    {dataset.name}: {counts}", *dataset.notes])


def summarize(
    experiment: Experiment,
    dataset: Dataset,
    metrics: list[dict[str, Any]],
    pretraining: dict[str, Any] | None,
    seconds: dict[str, float],
) -> dict[str, Any]:
    task = dataset.task
    evaluations = [line for line in metrics if "eval/return" in line]
    fine_tuned = [line for line in evaluations if line["phase"] == "online" and line["step"] > 0]
    at_hand_over = evaluations[-len(fine_tuned) - 1]
    has_regret = fine_tuned and task.has_success
    return {
        "offline_score": task.score(at_hand_over),
        "final_score": task.score(evaluations[-1]),
        "regret": 1 - fmean(line["eval/success"] for line in fine_tuned) if has_regret else None,
        "score_is": "success" if task.has_success else "return",
        "dataset": {
            "name": dataset.name,
            **dataset.transitions.counts(),
            "fingerprint": dataset.transitions.fingerprint,
            "problems": dataset.problems,
        },
        "pretraining": pretraining,
        "device": describe_device(experiment.device),
        "versions": library_versions(),
        **{f"time/{activity}_s": round(spent, 3) for activity, spent in seconds.items()},
    }


def describe_result(summary: dict[str, Any]) -> str:
    regret = "" if summary["regret"] is None else f", regret {summary['regret']:.3f}"
    return "{score_is}: offline {offline_score:.1f}, final {final_score:.1f}".format_map(summary) + regret
