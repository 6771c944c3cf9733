"""`o2o export`."""

import argparse
from pathlib import Path

from o2o.errors import O2OError
from o2o.validation import no_such_setting

KEYS = ("checkpoint", "agent", "explore")


def export(
    run_dir: str | Path, checkpoint: str = "latest", agent: type | str | None = None, explore: bool = False
) -> list[Path]:
    """`o2o export` from Python. Returns the files that it wrote.

    With `explore`, they take standard normal noise as a second input.
    """
    from o2o.evaluation.export import export_policy  # late, so that help doesn't wait
    from o2o.evaluation.trained import load_with_checkpoint

    folder = Path(run_dir).expanduser()
    policy, chosen = load_with_checkpoint(folder, checkpoint, agent, explore)
    stem = "policy" if checkpoint == "latest" else f"policy-{checkpoint.removesuffix('.pt')}"
    return export_policy(
        policy, folder / (stem + "-exploring" * explore), {"phase": chosen.phase, "step": chosen.step}
    )


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="o2o export",
        description="Write a run's policy into its folder, for ONNX Runtime and for PyTorch without o2o.",
    )
    parser.add_argument("run_dir", metavar="RUN_DIR")
    parser.add_argument(
        "overrides", nargs="*", help="checkpoint=online-2000, explore=true, agent=module.Class"
    )
    parsed = parser.parse_args(arguments)
    options = dict(word.partition("=")[::2] for word in parsed.overrides)
    for key in options.keys() - KEYS:
        raise no_such_setting(key, KEYS, " for o2o export")
    if (explore := options.pop("explore", "false").lower()) not in ("true", "false"):
        raise O2OError(f"explore must be true or false, got {explore!r}.")
    print("Wrote", ", ".join(map(str, export(parsed.run_dir, **options, explore=explore == "true"))))
