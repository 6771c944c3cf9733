"""Environments, with the observation order, reward transform, termination and score that belong to them."""
