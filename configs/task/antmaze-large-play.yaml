# @package _global_
defaults:
  - override /robot: ant
  - override /preset: paper

task:
  name: antmaze-large-play
  dataset: D4RL/antmaze/large-play-v1
  env_id: AntMaze_Large-v4
  start: [1, 1]
  goal: [7, 9]
  collect:
    steps: 1_000_000
