"""Pretraining and fine-tuning: the loop, the learner and the collector."""
