"""Student's t interval, which every ± of a report or a study is."""

from scipy.special import stdtrit

CONFIDENCE = 0.95


def standard_errors(samples: int) -> float:
    """How many of them the interval of a mean reaches to each side."""
    return float(stdtrit(samples - 1, (1 + CONFIDENCE) / 2))
