# @package _global_
defaults:
  - sac
  - _self_
  - optional rlpd/${robot}

online:
  steps: 300_000

algo:
  critic_updates: 20
  actor_objective: mean
  backup:
    members: 2
  critic:
    members: 10
    hidden: [256, 256, 256]
    layer_norm: true
  actor:
    hidden: [256, 256, 256]
  entropy:
    target_per_dimension: -0.5
