"""Colours that survive colour blindness. Learners without offline knowledge are always black and dashed."""

from o2o.studies.results import Style

BASELINE = Style("#000000", "--")
GUIDE = Style("#8c8c8c", ":")
_COLORS = ("#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#56b4e9")
_DASHES = ("-", "-.", ":")


def series(index: int) -> Style:
    lap, color = divmod(index, len(_COLORS))
    return Style(_COLORS[color], _DASHES[lap % len(_DASHES)])
