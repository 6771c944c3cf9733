"""`o2o eval`."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from o2o.cli.calls import words_for
from o2o.settings.compose import compose_from_python
from o2o.settings.files import CONFIG_DIR
from o2o.settings.request import Override
from o2o.validation import parse

if TYPE_CHECKING:
    from o2o.data.lent import Factory


def evaluate(
    run_dir: str | Path, *overrides: Override, env: "Factory | None" = None
) -> dict[str, float | str]:
    """`o2o eval` from Python."""
    with words_for(overrides, None, env) as words:
        values = compose_from_python("eval", words).resolved()
        from o2o.evaluation.trained import EvaluationSettings, evaluate_run  # late, so that help doesn't wait

        settings = parse(EvaluationSettings, values)
        result = evaluate_run(Path(run_dir).expanduser(), settings)
    if settings.video:
        print(f"Wrote the video to {Path(settings.video).expanduser()}.", file=sys.stderr)  # stdout is JSON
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
