# @package _global_
task:
  reward:
    scale: 1.0
    shift: -1.0

algo:
  critic:
    members: 2
    hidden: [256, 256]
  actor:
    hidden: [256, 256]
    learning_rate: 3.0e-4
