# @package _global_
defaults:
  - override /robot: point
  - override /preset: cpu

task:
  name: pointmaze-large
  env_id: PointMaze_Large-v3
  goal: [7, 9]
  collect:
    steps: 400_000
