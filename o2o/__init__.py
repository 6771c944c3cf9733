"""Offline-to-online reinforcement learning."""
