# @package _global_
defaults:
  - override /robot: ant
  - override /preset: paper

task:
  name: antmaze-large-diverse
  dataset: D4RL/antmaze/large-diverse-v1
  env_id: AntMaze_Large_Diverse_GR-v4
  start: [1, 1]
  goal: [7, 9]
  collect:
    steps: 1_000_000
    starts: &marked [[1, 1], [1, 6], [3, 5], [3, 10], [5, 2], [7, 4], [7, 6], [7, 9]]
    goals: *marked
