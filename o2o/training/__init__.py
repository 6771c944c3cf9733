"""The offline and online phases, evaluation, and the run folder."""
