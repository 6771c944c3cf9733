# @package _global_
defaults:
  - /learner/sac@algo.offline
  - /learner/sac@algo.online

algo:
  name: calql
  calibrate_online: true
  offline:
    _target_: o2o.agents.calql.CalQL
    penalty: ${algo.penalty}
    calibrate_online: true  # there are no online rows yet
  online:
    _target_: o2o.agents.calql.CalQL
    penalty: ${algo.penalty}
    calibrate_online: ${algo.calibrate_online}
