# @package _global_
defaults:
  - override /robot: ant
  - override /preset: paper

task:
  name: antmaze-medium-diverse
  dataset: D4RL/antmaze/medium-diverse-v1
  env_id: AntMaze_Medium_Diverse_GR-v4
  start: [1, 1]
  goal: [6, 6]
  collect:
    steps: 1_000_000
    starts: &marked [[1, 1], [2, 6], [5, 1], [6, 5]]
    goals: *marked
