# @package _global_
defaults:
  - override /robot: d4rl_ant
  - override /preset: paper

task:
  name: antmaze-medium-diverse-v2
  dataset: antmaze-medium-diverse-v2
  env_id: antmaze-medium-diverse-v2
  goal: [6, 6]
