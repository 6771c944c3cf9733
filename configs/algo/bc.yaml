# @package _global_
online:
  steps: 0

algo:
  name: bc
  actor_of: null  # iql or rebrac: that algorithm's kind of actor, for it to start from
  actor:
    cloning_weight: 0.0  # the loss is cloning already
  imitation:
    weight: 0.0
  offline:
    _target_: o2o.agents.bc.BC
    imitation:
      weight: 0.0
  online:  # used only if online.steps is raised
    _target_: o2o.agents.bc.BC
