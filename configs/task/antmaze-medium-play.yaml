# @package _global_
defaults:
  - override /robot: ant
  - override /preset: paper

task:
  name: antmaze-medium-play
  dataset: D4RL/antmaze/medium-play-v1
  env_id: AntMaze_Medium-v4
  start: [1, 1]
  goal: [6, 6]
  collect:
    steps: 1_000_000
