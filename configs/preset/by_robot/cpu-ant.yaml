# @package _global_
offline:
  steps: 20_000
online:
  steps: 20_000
eval:
  every: 5_000
checkpoint:
  every: 5_000

algo:
  actor:
    hidden: [256, 256]
    cloning_weight: 300.0
