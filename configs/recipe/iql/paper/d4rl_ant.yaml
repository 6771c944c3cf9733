# @package _global_
# As CORL does, whose runs are the IQL column of the paper's table.
algo.standardize_observations: true
