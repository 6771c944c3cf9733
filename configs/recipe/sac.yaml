# @package _global_
defaults:
  - _self_
  - optional sac/${robot}

online:
  warmup_steps: 5_000
  warmup_policy: random

algo:
  backup:
    entropy: true
  critic:
    members: 2
    hidden: [256, 256]
  actor:
    hidden: [256, 256]
    learning_rate: 3.0e-4
