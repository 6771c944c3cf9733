# @package _global_
# Every task that is not a maze.
offline: {steps: 3_000, n_step: 5}
online: {steps: 40_000, steps_per_update: 4}
replay.n_step: 10
eval.every: 20_000
log.every: 1_000
checkpoint.every: 10_000
algo.sampled_actions: 2
algo.critic: {members: 3, layer_norm: true, output_scale: 0.03, polyak: 0.05}
algo.penalty: {weight: 0.5, stride: 4}
algo.imitation: {weight: 8.0, decay: 4.0}
