# @package _global_
defaults:
  - override /robot: d4rl_ant
  - override /preset: paper

task:
  name: antmaze-large-diverse-v2
  dataset: antmaze-large-diverse-v2
  env_id: antmaze-large-diverse-v2
  goal: [7, 9]
