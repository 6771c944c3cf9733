# @package _global_
defaults:
  - calql
  - override /recipe: o2o

algo:
  name: o2o
  gate: target  # or actor, both
  optimism: one_step  # or compounding
  online:
    _target_: o2o.agents.trust.TrustChecked
