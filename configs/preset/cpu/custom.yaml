# @package _global_
# Every task that is not a maze.
offline: {steps: 3_000, n_step: 5}
online: {steps: 20_000, steps_per_update: 4}
replay.n_step: 5
eval.every: 5_000
log.every: 1_000
checkpoint.every: 5_000
algo: {gamma: auto, sampled_actions: 2}
algo.critic: {layer_norm: true, output_scale: 0.03, learning_rate: 3.0e-3, polyak: 0.05}
algo.penalty: {weight: 0.5, stride: 4}
algo.imitation: {weight: 24.0, decay: 4.0}
