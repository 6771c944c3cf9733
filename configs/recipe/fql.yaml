# @package _global_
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

when:
  robot=maze:
    task.reward: {scale: 1.0, shift: -1.0}
  preset=paper task=antmaze-large-play:
    algo.distillation_weight: 3.0
  preset=paper task=antmaze-large-diverse:
    algo.distillation_weight: 3.0
