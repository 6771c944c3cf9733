# @package _global_
# The anchor guards what is right already, and unlike the penalty it lets go of the rest.
algo: {beta: 100.0, check: online, trusted_anchor_weight: 20.0}
algo.online.penalty.weight: 0.0
