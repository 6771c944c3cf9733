"""`o2o eval`."""

import argparse
import json
import sys
from pathlib import Path

from o2o.cli.config import CONFIG_DIR, compose


def evaluate(run_dir: str | Path, *overrides: str) -> dict[str, float | str]:
    """`o2o eval` from Python."""
    settings = compose("eval", overrides)
    from o2o.training.trained import evaluate_run
    from o2o.training.video import Video

    path = None if settings["video"] is None else Path(str(settings["video"])).expanduser()
    result = evaluate_run(
        Path(run_dir).expanduser(),
        checkpoint=settings["checkpoint"],
        episodes=settings["eval"]["episodes"],
        seed=settings["seed"],
        env_id=settings["task"]["env_id"],
        workers=settings["workers"],
        video=None if path is None else Video(path=path, episodes=settings["video_episodes"]),
    )
    if path is not None:
        print(f"Wrote the video to {path}.", file=sys.stderr)  # stdout is JSON
    return result


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="o2o eval",
        description="Evaluate a run's policy, print the result as JSON, and film it if asked.",
        epilog="settings:\n\n" + (CONFIG_DIR / "eval.yaml").read_text(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("run_dir", metavar="RUN_DIR")
    parser.add_argument("overrides", nargs="*", default=[], help="settings, as key=value")
    parsed = parser.parse_args(arguments)
    print(json.dumps(evaluate(parsed.run_dir, *parsed.overrides), indent=2))
