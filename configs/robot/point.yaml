# @package task
defaults:
  - maze

dataset: generated
start: null  # any cell
collect:
  noise: 0.5
