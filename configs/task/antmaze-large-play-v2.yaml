# @package _global_
defaults:
  - override /robot: d4rl_ant
  - override /preset: paper

task:
  name: antmaze-large-play-v2
  dataset: antmaze-large-play-v2
  env_id: antmaze-large-play-v2
  goal: [7, 9]
  collect:  # the cells that D4RL marks for its generator
    goals: [[1, 6], [3, 5], [3, 10], [5, 2], [7, 4], [7, 6], [7, 9]]
