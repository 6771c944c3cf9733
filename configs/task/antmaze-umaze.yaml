# @package _global_
defaults:
  - override /robot: ant
  - override /preset: paper

task:
  name: antmaze-umaze
  dataset: D4RL/antmaze/umaze-v1
  env_id: AntMaze_UMaze-v4
  start: [3, 1]
  goal: [1, 1]
  collect:
    steps: 200_000
    starts: [[3, 1]]
    goals: [[1, 1]]
