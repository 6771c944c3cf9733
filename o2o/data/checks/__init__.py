"""Holds a dataset against itself and against its environment."""
