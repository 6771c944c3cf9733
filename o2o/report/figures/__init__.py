"""The figures that a set of runs gives rise to."""
