"""`o2o finetune`."""

import argparse
import contextlib
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from o2o.cli.calls import words_for
from o2o.cli.resume import StoredRun
from o2o.cli.train import check, run_checked
from o2o.common.nested import is_under
from o2o.errors import O2OError
from o2o.runs.folder import FREE_SETTINGS
from o2o.settings.files import CONFIG_DIR, is_shipped, read_file
from o2o.settings.request import Override, as_words, key_of

if TYPE_CHECKING:
    from o2o.data.lent import Arrays, Factory


def finetune(
    run_dir: str | Path,
    episodes: "str | Path | Arrays",
    *overrides: Override,
    data: "Arrays | None" = None,
    env: "Factory | None" = None,
) -> dict[str, Any]:
    """`o2o finetune` from Python. Returns the run's summary.

    `episodes` is a path, a Minari id or arrays. `data` and `env` are any that `o2o.train` was given.
    """
    run, typed = StoredRun.at(run_dir), as_words(overrides)
    from o2o.data.recorded import open_recorded  # late, so that help doesn't wait
    from o2o.training.rounds import NextRound, check_may_set

    # A word that stands for several comes first, so that it replaces none that was typed.
    ordered = sorted(typed, key=lambda word: len(_for_fine_tuning(word)) == 1)
    with words_for([word for each in ordered for word in _for_fine_tuning(each)], data, env) as words:
        checked = [word for word in words if key_of(word) == "task.accept"]
        words = [word for word in words if word not in checked]
        lent = ("task.env_id",) * (env is not None)
        free = [word for word in words if is_under(key_of(word), (*FREE_SETTINGS, *lent))]
        as_stored, as_asked = run.composed(free), run.composed(words + checked)
        name, source = open_recorded(episodes)
        with contextlib.chdir(run.started_in):
            stored = check(as_stored)
            for key in [*as_asked.typed, *(key_of(word) for word in words if word.startswith("~"))]:
                if key not in lent:
                    check_may_set(key, stored)
            wanted = check(as_asked)
            accept = wanted.settings.task.accept if checked else []
            new = NextRound(name=name, source=source, experiment=wanted, overrides=typed, accept=accept)
            return run_checked(stored, f"To go on: o2o resume {shlex.quote(str(run_dir))}", new)


def _for_fine_tuning(word: str) -> list[str]:
    """Pretraining is over, so its settings stay as they were recorded."""
    key, value = key_of(word), word.partition("=")[2]
    if key == "replay":
        if not is_shipped("replay", value):
            raise O2OError(f"Unknown replay {value}. Choose from append, mix, online.")
        chosen = read_file(CONFIG_DIR / "replay" / f"{value}.yaml").values
        return as_words([{"replay": {"offline_ratio": None} | chosen}])
    if key == "rounds.updates_per_step":
        return ["rounds.updates=null", word]  # or an earlier round's would stand in its way
    is_shared = key.startswith("algo.") and not is_under(key, ["algo.online"])
    return [word.replace("algo.", "algo.online.", 1) if is_shared else word]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="o2o finetune",
        description="Fine-tune a finished run for one round, on episodes that were recorded elsewhere. "
        "The run keeps a copy of them, and the round's policy as checkpoint=round-N.",
        epilog="Overrides may set rounds.updates, rounds.updates_per_step, replay and how the agent learns. "
        "They hold for later rounds too, except task.accept.",
    )
    parser.add_argument("run_dir", metavar="RUN_DIR")
    parser.add_argument("episodes", metavar="DATA", help="an HDF5 or .npz file, or a Minari folder or id")
    parser.add_argument("overrides", nargs="*", default=[], help="settings, as key=value")
    parsed = parser.parse_args(arguments)
    finetune(parsed.run_dir, parsed.episodes, *parsed.overrides)
