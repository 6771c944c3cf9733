"""The `o2o` command."""

import importlib
import sys
from collections.abc import Sequence
from importlib.metadata import version

from o2o.common.workers import STOP_SIGNALS
from o2o.errors import O2OError, did_you_mean, one_line
from o2o.training.interrupts import Interrupted, handling, interrupt, stopping_with_the_reader

COMMANDS = {
    "train": (
        "[-m] [--dry-run] [overrides]",
        "pretrain, then fine-tune; with no overrides, a small point maze",
    ),
    "resume": ("RUN_DIR [overrides]", "go on with a run, or extend it"),
    "finetune": ("RUN_DIR DATA [overrides]", "fine-tune a run for one round, on recorded episodes"),
    "status": ("DIR", "each job's state, step, last score and time left"),
    "collect": ("task=... [overrides]", "generate a maze dataset, stored as a Minari dataset"),
    "inspect": ("task=... [overrides]", "describe a dataset and check it against its environment"),
    "eval": ("RUN_DIR [overrides]", "evaluate a run's policy"),
    "export": ("RUN_DIR", "write a run's policy for ONNX and plain PyTorch"),
    "report": ("DIR... [--out DIR]", "tables, curves and maps from run folders"),
    "study": ("[-m] study=...", "run the papers' exact tabular and linear algorithms"),
}


def usage() -> str:
    lines = [f"  {f'o2o {name} {arguments}':<40}{purpose}" for name, (arguments, purpose) in COMMANDS.items()]
    return "\n".join(
        ["Offline-to-online reinforcement learning.", "", *lines, "", "Each command takes --help."]
    )


def _dispatch(arguments: Sequence[str]) -> None:
    if not arguments or arguments[0] in ("-h", "--help"):
        print(usage())
    elif arguments[0] == "--version":
        print(f"o2o {version('o2o')}")
    elif arguments[0] in COMMANDS:
        # Imported late, so that help and misspellings don't wait for torch.
        importlib.import_module(f"o2o.cli.{arguments[0]}").main(list(arguments[1:]))
    else:
        hint = did_you_mean(arguments[0], COMMANDS)
        raise O2OError(f"Unknown command {arguments[0]}; the commands are {', '.join(COMMANDS)}.{hint}")


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        with handling(STOP_SIGNALS, interrupt), stopping_with_the_reader():
            _dispatch(sys.argv[1:] if arguments is None else arguments)
    except (O2OError, OSError) as error:
        sys.exit(one_line(error))
    except Interrupted as stop:
        if stop.message:
            print(stop.message, file=sys.stderr)
        sys.exit(128 + stop.signal_number)
