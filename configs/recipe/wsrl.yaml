# @package _global_
defaults:
  - _self_
  - optional wsrl/${preset}/${robot}

online:
  warmup_steps: 5_000

algo:
  critic_updates: 4  # online
  backup:
    members: 2
  critic:
    members: 10
    layer_norm: true
