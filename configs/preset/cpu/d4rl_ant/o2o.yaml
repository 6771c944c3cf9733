# @package _global_
# The point's design, in this robot's sizes.
defaults:
  - /preset/cpu/point/o2o

algo:
  beta:  # a tenth of the range of returns
    by task.env_id: {"*-large-*": 170.0, else: 100.0}
  anchor_weight: 0.0
  trusted_anchor_weight: 80.0
