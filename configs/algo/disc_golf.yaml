# @package _global_
defaults:
  - override /replay: append

offline:
  steps: 0

algo:
  name: disc_golf
  optimism: one_step  # or compounding
  offline:  # used only if offline.steps is raised
    _target_: o2o.agents.calql.CalQL
    calibrate_online: true
  online:
    _target_: o2o.agents.optimistic.OptimisticSAC

when:
  preset=paper:
    algo.critic.members: 5  # on any task, since its optimism is their spread
