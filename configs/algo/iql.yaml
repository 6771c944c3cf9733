# @package _global_
defaults:
  - override /recipe: iql
  - override /replay: append

algo:
  name: iql
  actor:
    cloning_weight: 0.0  # the loss is a form of cloning already
  imitation:
    weight: 0.0
  offline:
    _target_: o2o.agents.iql.IQL
    actor_decay_steps: ${offline.steps}
  online:
    _target_: o2o.agents.iql.IQL
    actor_decay_steps: 0  # a constant rate
