# @package _global_
task.reward: {scale: 100.0, shift: 0.0}
algo.gamma: 0.999
