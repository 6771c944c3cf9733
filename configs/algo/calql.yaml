# @package _global_
defaults:
  - /learner/cql@algo.offline
  - /learner/cql@algo.online

algo:
  name: calql
  calibrate_online: true
  offline:
    _target_: o2o.agents.calql.CalQL
    calibrate_online: true  # there are no online rows yet
  online:
    _target_: o2o.agents.calql.CalQL
    calibrate_online: ${algo.calibrate_online}
