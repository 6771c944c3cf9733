# @package _global_
algo:
  name: calql
  calibrate_online: true
  offline:
    _target_: o2o.agents.calql.CalQL
    calibrate_online: true  # there are no online rows yet
  online:
    _target_: o2o.agents.calql.CalQL

when:
  preset=paper robot=any_ant:
    algo.critic.precision: auto
