# @package _global_
# Small networks can drive this ant's joints, so it needs no gait. docs/d4rl.md says how far that is tried.
offline: {steps: 40_000, n_step: 2}  # longer windows of the data mostly lead to other goals
online: {steps: 100_000, envs: 8, steps_per_update: 8}
replay.n_step: 5
eval.every: 20_000
log.every: 1_000
checkpoint.every: 10_000

algo:
  gamma: 0.995
  batch_size: 256
  sampled_actions: 2
  critic: {hidden: [128, 128, 128], layer_norm: true, output_scale: 0.03, learning_rate: 5.0e-4, polyak: 0.05}
  actor: {hidden: [256, 256], learning_rate: 5.0e-4, cloning_weight: 20.0}
  entropy.initial_weight: 0.1
  penalty: {weight: 0.1, stride: 4}
