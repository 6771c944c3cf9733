# @package _global_
# Minutes on two cores. The folder cpu/ holds what differs by robot, by recipe on any robot, and by both.
defaults:
  - _self_
  - optional cpu/${robot}
  - optional cpu/any/${recipe}
  - optional cpu/${robot}/${recipe}

preset:
  name: cpu

threads: 1
offline:
  steps: 4_000
online:
  steps: 4_000
eval:
  every: 1_000
  episodes: 50
log:
  every: 250
checkpoint:
  every: 2_000

algo:
  batch_size: 128
  sampled_actions: 4
  standardize_observations: true
  critic:
    hidden: [64, 64]
    output_scale: 0.1
    learning_rate: 1.0e-3
    polyak: 0.02
  actor:
    hidden: [64, 64]
    learning_rate: 1.0e-3
  penalty:
    target_gap: null
