# @package _global_
defaults:
  - calql

algo:
  name: o2o
  beta: 50.0  # in units of the transformed reward
  gate: target  # or actor, both
  check: independent  # or self
  online:
    _target_: o2o.agents.trust.TrustChecked
    beta: ${algo.beta}
    gate: ${algo.gate}
    check: ${algo.check}
