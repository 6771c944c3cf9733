# @package _global_
task.reward: {scale: 1.0, shift: -1.0}
