# @package _global_
# Every task that is not a maze.
offline.n_step: 5
algo.critic: {layer_norm: true, output_scale: 0.03}
algo.penalty: {weight: 0.5, stride: 4}
