# @package _global_
defaults:
  - override /recipe: fql
  - override /replay: append

algo:
  name: fql
  actor:
    cloning_weight: 0.0  # the flow clones
  imitation:
    weight: 0.0
  offline:
    _target_: o2o.agents.fql.FQL
  online:
    _target_: o2o.agents.fql.FQL
