"""A row's numbers as the text of a table's cells."""

import math
from collections.abc import Sequence

from o2o.report.across import PROBABILITY
from o2o.report.intervals import Estimate
from o2o.report.rows import PRETRAINED, Row
from o2o.schema import SUCCESS_SCORES

MISSING, TIED, DEPENDENT, UNEQUAL = "–", "†", "‡", "§"


class Best(str):
    """A cell that is set in bold."""


def lines_of(rows: Sequence[Row], measures: Sequence[str], baseline: str = "") -> list[list[str]]:
    return [
        [
            row.method + f" vs {row.baseline}" * (row.baseline not in (None, baseline, PRETRAINED)),
            seeds_cell(row),
            *(marked(cell(row, measure), row, rows, measure) for measure in measures),
        ]
        for row in rows
    ]


def marked(text: str, row: Row, rivals: Sequence[Row], measure: str) -> str:
    """The highest final score and the lowest regret, as they are printed, unless all are level."""

    def merit(each: Row) -> float:
        value = round(getattr(each, measure).value, decimals(each, measure))
        return -value if measure == "regret" else value

    if measure not in ("final", "regret") or row.baseline or getattr(row, measure) is None:
        return text
    merits = {merit(each) for each in rivals if getattr(each, measure)}
    return Best(text) if len(merits) > 1 and merit(row) == max(merits) else text


def seeds_cell(row: Row) -> str:
    return (
        f"{row.seeds}{DEPENDENT * row.shares_pretraining}{UNEQUAL * bool(row.unequal_budget)}{row.left_out}"
    )


def decimals(row: Row, measure: str) -> int:
    if row.score_is == PROBABILITY:
        return 2
    if row.score_is in SUCCESS_SCORES or measure not in ("offline", "final"):
        return 3 if measure == "regret" else 1
    estimate: Estimate = getattr(row, measure)  # a return, which may be of any size
    size = max(abs(estimate.value), estimate.half_width or 0)
    return min(2 - math.floor(math.log10(size)), 12) if 1e-11 < size < 1 else 1


def cell(row: Row, measure: str) -> str:
    estimate: Estimate | None = getattr(row, measure)
    if estimate is None:
        return MISSING
    is_difference = bool(row.baseline) and row.score_is != PROBABILITY
    return estimate.text(decimals(row, measure), signed=is_difference) + TIED * estimate.is_tied
