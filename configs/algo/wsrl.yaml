# @package _global_
defaults:
  - override /recipe: wsrl
  - override /replay: online

algo:
  name: wsrl
  offline:
    _target_: o2o.agents.calql.CalQL
    calibrate_online: true
    critic_updates: 1
  online:
    _target_: o2o.agents.sac.SAC

when:
  preset=paper task=locomotion:
    algo.offline._target_: o2o.agents.cql.CQL
