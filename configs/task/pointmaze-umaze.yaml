# @package _global_
defaults:
  - override /robot: point
  - override /preset: cpu

task:
  name: pointmaze-umaze
  env_id: PointMaze_UMaze-v3
  goal: [1, 1]
  collect:
    steps: 50_000
