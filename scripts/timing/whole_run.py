"""Where a whole run's time goes, scaled up from a short real one. This part needs the full install."""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

import o2o
from o2o.settings.compose import compose
from o2o.settings.request import Request

ANT = ("task=antmaze-umaze", "task.dataset=generated", "task.collect.steps=20000")
EPISODES = 24


def split(device: str) -> str:
    steps = 3000 if device == "cuda" else 40
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        short = (f"offline.steps={steps}", f"online.steps={steps}", f"eval.episodes={EPISODES}")
        spent = o2o.train(*ANT, *short, f"device={device}", f"run_dir={folder}")
        lines = [json.loads(line) for line in Path(folder, "metrics.jsonl").read_text().splitlines()]
    evaluated_steps = sum(EPISODES * line.get("eval/length", 0) for line in lines)

    full = compose(Request.parse("train", ANT)).resolved()
    offline, online = full["offline"]["steps"], full["online"]["steps"]
    longest = max(line.get("eval/length", 0) for line in lines)
    evaluation = (offline + online) / full["eval"]["every"] * full["eval"]["episodes"] * longest
    parts = {
        "updates": (spent["time/update_s"] / (2 * steps - 1), offline + online),
        "acting": (spent["time/acting_s"] / steps, online),
        "physics": (spent["time/physics_s"] / steps, online),
        "evaluation steps": (spent["time/evaluation_s"] / evaluated_steps, evaluation),
    }
    total = sum(each * count for each, count in parts.values())
    rows = [
        f"| {name} | {1e3 * each:.2f} | {n:,.0f} | {each * n / 3600:.2f} | {each * n / total:.1%} |"
        for name, (each, n) in parts.items()
    ]
    return "\n".join(["| part | ms each | in a full run | hours | share |", "|---|---|---|---|---|", *rows])
