"""The parts of `trust_study.py`."""
