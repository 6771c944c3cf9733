"""The tables of held-out errors and of rounds."""

from collections.abc import Sequence
from typing import Any

from o2o.report.cells import MISSING
from o2o.report.groups import partition
from o2o.report.recorded import RecordedRun, held_out_records, round_records
from o2o.report.tables import Section, Table

OF_ERRORS = (
    "These runs had no simulator, so they have no score. Both errors are root mean squares, on episodes that "
    "were kept out of training: of the policy's actions, on a scale of -1 to 1, and of the critic's one-step "
    "TD error. A low error doesn't show that a policy works, and the action error may rise as a policy "
    "improves on its data."
)
OF_ROUNDS = (
    "Success and return are those of the episodes that a round was given, so they measure the policy that "
    "recorded them, from before that round. Runs with rounds count in no table of scores."
)
# By heading: the record's key, and its format.
ERROR_COLUMNS = {
    "held out": ("held_out_episodes", ","),
    "offline action error": ("offline_action_error", ".3g"),
    "→ final": ("final_action_error", ".3g"),
    "offline TD error": ("offline_td_error", ".3g"),
    "→ final ": ("final_td_error", ".3g"),
}
ROUND_COLUMNS = {
    "round": ("round", ""),
    "episodes": ("episodes", ","),
    "recorded success (%)": ("recorded_success", ".1f"),
    "recorded return": ("recorded_return", ".4g"),
    "updates": ("updates", ","),
    "score after": ("score", ".1f"),
    "action error after": ("action_error", ".3g"),
}


def _cells(record: dict[str, Any], columns: dict[str, tuple[str, str]]) -> list[str]:
    return [MISSING if record[key] is None else format(record[key], form) for key, form in columns.values()]


def _held_out(runs: Sequence[RecordedRun]) -> Table:
    sections = []
    for alike in partition(runs, lambda run: (run.dataset, run.algorithm)):
        lines = [
            [x["folder"] + f" ({x['status']})" * (x["status"] != "finished"), *_cells(x, ERROR_COLUMNS)]
            for x in held_out_records(alike)
        ]
        sections += [Section(alike[0].dataset, f"{alike[0].algorithm}, no simulator", lines)] * bool(lines)
    columns, records = ["run", *map(str.strip, ERROR_COLUMNS)], list(held_out_records(runs))
    return Table("held_out", "Errors on held-out episodes", columns, sections, [OF_ERRORS], records=records)


def _rounds(runs: Sequence[RecordedRun]) -> Table:
    by_run = [(run, list(round_records(run))) for run in runs if run.rounds]
    records = [record for _, own in by_run for record in own]
    after = {"score after", "action error after"}
    columns = {
        heading: column
        for heading, column in ROUND_COLUMNS.items()
        if heading not in after or any(record[column[0]] is not None for record in records)
    }
    sections = [
        Section(str(run.path), run.description, [_cells(x, columns) for x in own]) for run, own in by_run
    ]
    notes = [OF_ROUNDS]
    if told := dict.fromkeys(record["success_from"] for record in records if record["success_from"]):
        notes.append(f"An episode's success was told {', or '.join(told)}.")
    notes += [f"Round {x['round']} of {x['folder']} set {x['overrides']}." for x in records if x["overrides"]]
    return Table("rounds", "Rounds of fine-tuning", list(columns), sections, notes, records=records)


def recorded_tables(runs: Sequence[RecordedRun]) -> list[Table]:
    return [table for table in (_rounds(runs), _held_out(runs)) if table.sections]
