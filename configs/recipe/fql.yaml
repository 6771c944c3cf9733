# @package _global_
defaults:
  - _self_
  - optional fql/${robot}
  - optional fql/${preset}/${robot}

task.reward.span: 100.0  # that of −1 a step

algo:
  distillation_weight: 10.0
  flow_steps: 10
  next_value: mean  # or min, of the members
  critic:
    members: 2
    hidden: [512, 512, 512, 512]
    layer_norm: true
  actor:
    hidden: [512, 512, 512, 512]
    learning_rate: 3.0e-4
