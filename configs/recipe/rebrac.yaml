# @package _global_
defaults:
  - _self_
  - optional rebrac/${preset}
  - optional rebrac/${preset}/${robot}

task.reward.span: 100.0

algo:
  actor_penalty: 0.002
  critic_penalty: 0.002
  target_noise: 0.2
  exploration_noise: 0.0
  critic:
    members: 2
    hidden: [256, 256, 256]
    layer_norm: true
    learning_rate: 5.0e-5
  actor:
    learning_rate: 3.0e-4
