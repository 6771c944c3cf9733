# @package _global_
# task.dataset=antmaze-large-navigate-singletask-task1-v0, and so on. It needs the extra o2o[ogbench].
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: ogbench
  score: success

when:
  preset=paper:
    eval: {every: 100_000, episodes: 50}
    algo.critic: {hidden: [512, 512, 512, 512], layer_norm: true}
    algo.actor: {hidden: [512, 512, 512, 512], learning_rate: 3.0e-4}
