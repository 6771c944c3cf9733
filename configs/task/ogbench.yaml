# @package _global_
# task.dataset=antmaze-large-navigate-singletask-task1-v0, and so on. It needs the extra o2o[ogbench].
defaults:
  - _self_
  - optional ogbench/${preset}
  - optional ogbench/${preset}/${recipe}
  - override /robot: custom
  - override /preset: cpu

task:
  name: ogbench
  score: success
