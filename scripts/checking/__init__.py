"""The parts of gpu_checks.py."""
