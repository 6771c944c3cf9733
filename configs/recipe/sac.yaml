# @package _global_
online:
  warmup_steps: 5_000
  warmup_policy: random

algo:
  backup:
    entropy: true
  critic:
    members: 2
    hidden: [256, 256]
  actor:
    hidden: [256, 256]
    learning_rate: 3.0e-4

when:
  robot=maze:
    task.reward: {scale: 1.0, shift: -1.0, span: 100.0}
