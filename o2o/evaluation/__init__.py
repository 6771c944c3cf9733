"""Scores, maps and videos of a policy."""
