# @package _global_
defaults:
  - override /robot: d4rl_ant
  - override /preset: paper

task:
  name: antmaze-medium-play-v2
  dataset: antmaze-medium-play-v2
  env_id: antmaze-medium-play-v2
  goal: [6, 6]
  collect:  # the three cells that D4RL marks for its generator, and the task's own, which they lack
    goals: [[2, 6], [5, 1], [6, 5], [6, 6]]
