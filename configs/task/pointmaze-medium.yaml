# @package _global_
defaults:
  - override /robot: point
  - override /preset: cpu

task:
  name: pointmaze-medium
  env_id: PointMaze_Medium-v3
  goal: [6, 6]
  collect:
    steps: 200_000
