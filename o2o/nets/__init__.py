"""The batched Q-ensemble and the policy."""
