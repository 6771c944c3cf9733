# @package _global_
algo.imitation: {weight: 0.0, decay: 0.0}  # it learns from no dataset
