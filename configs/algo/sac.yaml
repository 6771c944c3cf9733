# @package _global_
defaults:
  - override /recipe: sac
  - override /replay: online

offline:
  steps: 0

algo:
  name: sac
  sampled_actions: 1
  offline:  # used only if offline.steps is raised
    _target_: o2o.agents.sac.SAC
  online:
    _target_: o2o.agents.sac.SAC
