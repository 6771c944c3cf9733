"""What a run says before it starts and when it has finished."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from o2o.data.load import Dataset
from o2o.runs.metrics import ERRORS, HELD_OUT, Line, evaluations, kept_to_schedule, mean_over_steps, regret
from o2o.runs.rounds import Round
from o2o.schema import NO_SIMULATOR, ReplaySettings, RunSettings
from o2o.tasks.task import Task
from o2o.training.devices import describe_device
from o2o.training.experiment import Experiment
from o2o.training.journal import Journal
from o2o.training.progress import readable

ALMOST_NOTHING = 0.05
LIBRARIES = ("o2o", "torch", "numpy", "gymnasium", "gymnasium-robotics", "mujoco", "minari", "hydra-core")


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}


def _describe_replay(replay: ReplaySettings) -> str:
    mix = f" ({replay.offline_ratio:.0%} offline)" if replay.offline_ratio is not None else ""
    return f"replay={replay.mode}{mix}" + f", {replay.n_step}-step targets" * (replay.n_step > 1)


def describe_plan(experiment: Experiment, is_recorded: bool = False) -> str:
    settings = experiment.settings
    offline, online = settings.offline, settings.online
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
        pretraining += [
            f"since {key} is for the algorithms that pretrain" for key in experiment.composed.set_aside[:1]
        ]
        pretraining += [f"so {' and '.join(forced)}"] * bool(forced)
    fine_tuning = [
        f"{online.steps:,} steps" + f" in {online.envs} environments" * (online.envs > 1),
        f"an update every {online.steps_per_update}" * (online.steps_per_update > 1),
        f"{online.warmup_steps:,} of warm-up" * (online.warmup_steps > 0),
        _describe_replay(settings.replay),
    ]
    task = settings.task.name + " with a single goal" * settings.task.single_goal
    title = f"{settings.algo['name']} on {task}, preset={settings.preset.name}"
    gait, early = experiment.architecture.get("gait"), settings.eval.early
    rows = {
        "run": f"{title}, seed {settings.seed}",
        "preset": experiment.is_published is False
        and "no paper ran this algorithm on this task with these settings",
        "device": describe_device(experiment.device),
        "gait": gait and f"cloned for {gait['steps']:,} updates; the algorithm chooses its heading",
        "offline": ", ".join(filter(None, pretraining)),
        "online": ", ".join(filter(None, fine_tuning)),
        "eval": f"{settings.eval.episodes} episodes every {settings.eval.every:,} steps"
        + (f", and every {early.step:,} up to online step {early[-1]:,}" if early else ""),
        "folder": str(experiment.run_dir),
    }
    if is_recorded:
        rows["eval"] = f"{settings.eval.episodes} episodes after each round"
    if settings.task.env_id == NO_SIMULATOR:
        rows["eval"] = "no simulator, and so no score: errors on held-out episodes instead"
    if is_recorded or settings.task.env_id == NO_SIMULATOR:
        rows["online"] = "in rounds of recorded episodes, each from o2o finetune"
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


def describe_round(added: Round, settings: RunSettings, notes: Sequence[str]) -> str:
    success = "no success recorded" if added.success is None else f"{added.success:.0%} successful"
    success += f" ({added.success_from})" if added.success_from else ""
    lines = [
        f"{f'round {added.number} ':<8}{added.source}: {added.transitions:,} transitions, "
        f"{added.episodes:,} episodes, {success}, mean return {added.mean_return:.4g}",
        *notes,
        f"{added.updates:,} updates, {_describe_replay(settings.replay)}",
    ]
    return "\n        ".join(lines)


def _results(task: Task, metrics: list[Line]) -> dict[str, Any]:
    """At the hand-over and at the end. Without a simulator every score is None."""
    lines = evaluations(metrics)
    before = [line for line in lines if line["phase"] == "offline" or not line["step"]]
    ends = {"offline": before[-1], "final": lines[-1]}
    results: dict[str, Any] = {
        f"{when}_score": task.score(line) if task.env.exists else None for when, line in ends.items()
    }
    results |= {
        "regret": regret(metrics, task.score_is),
        "score_is": task.score_is if task.env.exists else None,
    }
    results |= {f"{when}_return": line.get("eval/return") for when, line in ends.items()}
    if task.env.exists:
        return results
    errors = {
        f"{when}_{name}": line.get(f"held_out/{name}") for name in ERRORS for when, line in ends.items()
    }
    return results | {"held_out": {"episodes": lines[-1][HELD_OUT]} | errors}


def summarize(
    experiment: Experiment,
    dataset: Dataset,
    journal: Journal,
    rounds: Sequence[Round],
    seconds: dict[str, float],
) -> dict[str, Any]:
    task = dataset.task
    return {
        **_results(task, journal.metrics),
        **({"rounds": [asdict(each) for each in rounds]} if rounds else {}),
        "max_episode_steps": task.env.max_episode_steps or None,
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
        "evaluated_evenly": kept_to_schedule(journal.metrics, experiment.settings.eval),
        "metrics_lines": len(journal.metrics),
        "device": describe_device(experiment.device),
        "versions": library_versions(),
        **{f"time/{activity}_s": round(spent, 3) for activity, spent in seconds.items()},
    }


def _mean_trust(experiment: Experiment, journal: Journal) -> float | None:
    online = [line for line in journal.metrics if line["phase"] == "online"]
    return mean_over_steps(online, "trust/fraction") if experiment.online.arguments.get("beta") != 0 else None


def _from_to(summary: dict[str, Any], measure: str) -> str:
    return ", ".join(f"{when} {readable(summary[f'{when}_{measure}'])}" for when in ("offline", "final"))


def _describe_scores(summary: dict[str, Any]) -> str:
    regret = "" if summary["regret"] is None else f", regret {summary['regret']:.3f}"
    line = f"{summary['score_is']}: {_from_to(summary, 'score')}{regret}"
    if summary["score_is"] != "return" and "final_return" in summary:  # an older summary has none
        line += f"; return: {_from_to(summary, 'return')}"
    return line


def _describe_errors(held_out: dict[str, Any]) -> str:
    if not (count := held_out["episodes"]):
        return "no score without a simulator, and no episode was held out"
    errors = f"action error: {_from_to(held_out, 'action_error')}; TD error: {_from_to(held_out, 'td_error')}"
    return f"on {count:,} held-out episode{'s' * (count > 1)}, {errors}"


def describe_result(summary: dict[str, Any]) -> str:
    line = _describe_errors(summary["held_out"]) if "held_out" in summary else _describe_scores(summary)
    shares = [each["success"] for each in summary.get("rounds", ())]
    if any(share is not None for share in shares):
        line += f"\nrecorded success by round: {', '.join('?' if x is None else f'{x:.0%}' for x in shares)}"
    if (trusted := summary.get("trusted")) is not None and trusted < ALMOST_NOTHING:
        line = (
            f"The check trusted {trusted:.1%} of the targets, so this run says little about the reference: "
            f"it was nearly algo.beta=0.\n{line}"
        )
    return line
