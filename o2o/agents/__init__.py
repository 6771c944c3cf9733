"""The learning rules. An update takes tensors and returns tensors, and reads nothing on the host."""
