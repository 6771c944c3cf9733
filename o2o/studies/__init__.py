"""Experiments on the exact algorithms, one to a file, and what records, draws and stores their results."""
