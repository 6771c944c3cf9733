# @package _global_
defaults:
  - override /robot: d4rl_ant
  - override /preset: paper

task:
  name: antmaze-umaze-diverse-v2
  dataset: antmaze-umaze-diverse-v2
  env_id: antmaze-umaze-diverse-v2
  goal: [3, 1]
