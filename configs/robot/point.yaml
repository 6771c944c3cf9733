# @package _global_
defaults:
  - maze

task:
  dataset: generated
  start: null  # any cell
  collect:
    noise: 0.5
