"""What a run says before it starts and when it has finished."""

import platform
from importlib.metadata import version
from statistics import fmean
from typing import Any

from o2o.data.load import Dataset
from o2o.runs.metrics import evaluated_evenly, regret
from o2o.training.devices import describe_device
from o2o.training.experiment import Experiment
from o2o.training.journal import Journal
from o2o.training.progress import readable

ALMOST_NOTHING = 0.05
LIBRARIES = ("o2o", "torch", "numpy", "gymnasium", "gymnasium-robotics", "mujoco", "minari", "hydra-core")


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def describe_plan(experiment: Experiment) -> str:
    settings = experiment.settings
    offline, online, replay = settings.offline, settings.online, settings.replay
    pretraining = [f"{offline.steps:,} updates", f"{offline.n_step}-step targets" * (offline.n_step > 1)]
    if not settings.pretrains:
        pretraining = [f"taken from {experiment.init_from}" if experiment.init_from else "none"]
    if not settings.pretrains and not experiment.init_from:
        fixed, usual = experiment.online.agent_class.without_pretraining, experiment.composed.written["algo"]
        forced = [
            f"algo.{name}={value} ({cause})"
            for name, (value, cause) in fixed.items()
            if usual.get(name) != value
        ]
        pretraining += [f"so {' and '.join(forced)}"] * bool(forced)
        pretraining += [
            f"since {key} is for the algorithms that pretrain" for key in experiment.composed.set_aside[:1]
        ]
    mix = f" ({replay.offline_ratio:.0%} offline)" if replay.offline_ratio is not None else ""
    fine_tuning = [
        f"{online.steps:,} steps" + f" in {online.envs} environments" * (online.envs > 1),
        f"an update every {online.steps_per_update}" * (online.steps_per_update > 1),
        f"{online.warmup_steps:,} of warm-up" * (online.warmup_steps > 0),
        f"replay={replay.mode}{mix}",
        f"{replay.n_step}-step targets" * (replay.n_step > 1),
    ]
    task = settings.task.name + " with a single goal" * settings.task.single_goal
    title = f"{settings.algo['name']} on {task}, preset={settings.preset.name}"
    gait = experiment.architecture.get("gait")
    rows = {
        "run": f"{title}, seed {settings.seed}",
        "preset": experiment.is_published is False
        and "no paper ran this algorithm on this task with these settings",
        "device": describe_device(experiment.device),
        "gait": gait and f"cloned for {gait['steps']:,} updates; the algorithm chooses its heading",
        "offline": ", ".join(filter(None, pretraining)),
        "online": ", ".join(filter(None, fine_tuning)),
        "eval": f"{settings.eval.episodes} episodes every {settings.eval.every:,} steps",
        "folder": str(experiment.run_dir),
    }
    return "\n".join(f"{name:<8}{text}" for name, text in rows.items() if text)


def describe_dataset(dataset: Dataset) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in dataset.transitions.counts().items())
    counts += "" if dataset.success_rate is None else f", {dataset.success_rate:.0%} successful"
    counts += "" if dataset.mean_return is None else f", mean return {dataset.mean_return:.4g}"
    findings = dataset.findings
    accepted = [
        f"{'Accepted' if check in findings.accepted else 'Found since the run began'}: {cause}"
        for check, cause in findings.failed.items()
    ]
    return "\n        ".join([f"data    {dataset.name}: {counts}", *dataset.notes, *accepted])


def summarize(
    experiment: Experiment, dataset: Dataset, journal: Journal, seconds: dict[str, float]
) -> dict[str, Any]:
    task = dataset.task
    evaluations = [line for line in journal.metrics if "eval/return" in line]
    fine_tuned = [line for line in evaluations if line["phase"] == "online" and line["step"] > 0]
    at_hand_over = evaluations[-len(fine_tuned) - 1]
    even = evaluated_evenly(journal.metrics, experiment.settings.eval.every)
    return {
        "offline_score": task.score(at_hand_over),
        "final_score": task.score(evaluations[-1]),
        "regret": regret(journal.metrics, task.score_is, even=even),
        "score_is": task.score_is,
        "max_episode_steps": task.env.max_episode_steps,
        "offline_return": at_hand_over["eval/return"],
        "final_return": evaluations[-1]["eval/return"],
        "reward": {"scale": task.reward.scale, "shift": task.reward.shift},
        "trusted": _mean_trust(experiment, journal),
        "dataset": {
            "name": dataset.name,
            **dataset.transitions.counts(),
            "level": dataset.level(),
            "fingerprint": dataset.transitions.fingerprint,
            "repairs": dataset.notes,
            "accepted": dataset.findings.accepted,
            "problems": list(dataset.findings.failed.values()),
        },
        "pretraining": journal.pretraining,
        "published": experiment.is_published,
        "evaluated_evenly": even,
        "metrics_lines": len(journal.metrics),
        "device": describe_device(experiment.device),
        "versions": library_versions(),
        **{f"time/{activity}_s": round(spent, 3) for activity, spent in seconds.items()},
    }


def _mean_trust(experiment: Experiment, journal: Journal) -> float | None:
    shares = [line["trust/fraction"] for line in journal.metrics if "trust/fraction" in line]
    return fmean(shares) if shares and experiment.online.arguments.get("beta") != 0 else None


def _from_to(summary: dict[str, Any], measure: str) -> str:
    return ", ".join(f"{when} {readable(summary[f'{when}_{measure}'])}" for when in ("offline", "final"))


def describe_result(summary: dict[str, Any]) -> str:
    regret = "" if summary["regret"] is None else f", regret {summary['regret']:.3f}"
    line = f"{summary['score_is']}: {_from_to(summary, 'score')}{regret}"
    if summary["score_is"] != "return" and "final_return" in summary:  # an older summary has none
        line += f"; return: {_from_to(summary, 'return')}"
    if (trusted := summary.get("trusted")) is not None and trusted < ALMOST_NOTHING:
        line = (
            f"The check trusted {trusted:.1%} of the targets, so this run says little about the reference: "
            f"it was nearly algo.beta=0.\n{line}"
        )
    return line
