# @package _global_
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

when:
  preset=paper:
    algo: {actor_every: 2, initialization: uniform, critic.layer_norm: after_relu}
    algo.online.penalty_halving_updates: 500_000
  preset=paper robot=maze:
    task.reward: {scale: 100.0, shift: 0.0}
    algo.gamma: 0.999
