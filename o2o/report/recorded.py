"""Runs that had no simulator, or went on in rounds. They stand apart, since no benchmark's row is theirs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from o2o.runs.folder import RunFolder
from o2o.runs.metrics import ERRORS, HELD_OUT, Line, evaluations
from o2o.runs.rounds import Round
from o2o.schema import NO_SIMULATOR, SUCCESS_SCORES


@dataclass(frozen=True, kw_only=True)
class RecordedRun:
    path: Path
    algorithm: str
    seed: int
    dataset: str
    status: str  # finished, unfinished or diverged
    score_is: str | None  # None without a simulator
    metrics: list[Line]
    rounds: list[Round]

    @classmethod
    def in_folder(cls, folder: RunFolder, settings: dict[str, Any]) -> Self | None:
        """None for any other run."""
        rounds, has_simulator = folder.rounds(), settings["task"]["env_id"] != NO_SIMULATOR
        if has_simulator and not rounds:
            return None
        summary = folder.summary() or folder.summary_at(rounds[0].start if rounds else 0) or {}
        return cls(
            path=folder.path,
            algorithm=str(settings["algo"]["name"]),
            seed=int(settings["seed"]),
            dataset=Path(str(settings["task"]["dataset"])).name,
            status="finished"
            if folder.has_finished()
            else "diverged"
            if folder.has_diverged()
            else "unfinished",
            score_is=summary.get("score_is"),
            metrics=folder.metrics(),
            rounds=rounds,
        )

    @property
    def description(self) -> str:
        return f"{self.algorithm} on {self.dataset}, seed {self.seed}" + f", {self.status}" * (
            self.status != "finished"
        )

    def after(self, step: int) -> dict[str, float | None]:
        """What was measured of the policy at that online step, if the run has come so far."""
        lines = [x for x in evaluations(self.metrics) if (x["phase"] == "online") * x["step"] == step]
        line = lines[-1] if lines else {}
        score = line.get(f"eval/{self.score_is}")
        measured = {"score": score and score * (100 if self.score_is in SUCCESS_SCORES else 1)}
        measured |= {"held_out_episodes": line.get(HELD_OUT)}
        return measured | {name: line.get(f"held_out/{name}") for name in ERRORS}


def held_out_records(runs: Sequence[RecordedRun]) -> Iterator[dict[str, Any]]:
    for run in (run for run in runs if run.score_is is None):
        ends = {"offline": run.after(0), "final": run.after(run.rounds[-1].end if run.rounds else 0)}
        errors = {
            f"{when}_{name}": end[name]
            if run.status == "finished" or (when == "offline" and run.rounds)
            else None
            for name in ERRORS
            for when, end in ends.items()
        }
        yield _naming(run) | {"held_out_episodes": ends["offline"]["held_out_episodes"]} | errors


def round_records(run: RecordedRun) -> Iterator[dict[str, Any]]:
    for each in run.rounds:
        recorded = {name: getattr(each, name) for name in ("source", "episodes", "transitions", "updates")}
        recorded |= {
            "recorded_success": each.success and 100 * each.success,
            "success_from": each.success_from,
        }
        recorded |= {"recorded_return": each.mean_return, "overrides": " ".join(each.overrides)}
        yield _naming(run) | {"round": each.number} | recorded | run.after(each.end)


def _naming(run: RecordedRun) -> dict[str, Any]:
    return {"folder": str(run.path), "method": run.algorithm, "seed": run.seed, "status": run.status}
