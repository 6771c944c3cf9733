# @package _global_
defaults:
  - _self_
  - optional iql/${robot}
  - optional iql/${preset}/${robot}

task.reward.span: 100.0  # that of the returns in its paper's tasks

algo:
  expectile: 0.9
  inverse_temperature: 10.0
  largest_weight: 100.0
  critic:
    members: 2
    hidden: [256, 256]
  actor:
    hidden: [256, 256]
    learning_rate: 3.0e-4
