# @package _global_
defaults:
  - override /recipe: rebrac

algo:
  name: rebrac
  actor:
    cloning_weight: 0.0  # its own penalty clones
  imitation:
    weight: 0.0
  offline:
    _target_: o2o.agents.rebrac.ReBRAC
  online:
    _target_: o2o.agents.rebrac.ReBRAC
    critic_penalty: 0.0
