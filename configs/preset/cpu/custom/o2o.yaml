# @package _global_
defaults:
  - calql

# A small pretraining's values are far off, and a wide band's edge is a step in the target.
algo.beta: 10.0
algo.online.penalty.weight: 0.0
