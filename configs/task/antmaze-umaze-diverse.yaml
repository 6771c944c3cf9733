# @package _global_
defaults:
  - override /robot: ant
  - override /preset: paper

task:
  name: antmaze-umaze-diverse
  dataset: D4RL/antmaze/umaze-diverse-v1
  env_id: AntMaze_UMaze-v4
  start: [3, 1]
  goal: [1, 1]
  collect:
    steps: 400_000
