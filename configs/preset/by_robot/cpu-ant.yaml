# @package _global_
offline:
  steps: 24_000
online:
  steps: 18_000
eval:
  every: 6_000
checkpoint:
  every: 6_000

algo:
  # A small critic doesn't find the gait in minutes, so the actor is large and also clones the data.
  actor:
    hidden: [256, 256, 256]
    learning_rate: 5.0e-4
    cloning_weight: 1000.0
  # The members' disagreement compounds in the backup, so the critic moves gently and is held near the returns.
  critic:
    output_scale: 0.02
    learning_rate: 3.0e-4
    polyak: 0.01
  penalty:
    weight: 10.0
