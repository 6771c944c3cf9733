# @package _global_
defaults:
  - override /robot: d4rl_ant
  - override /preset: paper

task:
  name: antmaze-umaze-v2
  dataset: antmaze-umaze-v2
  env_id: antmaze-umaze-v2
  goal: [3, 1]
  collect:
    starts: [[1, 1]]
    goals: [[3, 1]]
