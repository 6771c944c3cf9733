# @package _global_
online:
  warmup_steps: 5_000

algo:
  critic_updates: 4  # online
  backup:
    members: 2
  critic:
    members: 10
    layer_norm: true
