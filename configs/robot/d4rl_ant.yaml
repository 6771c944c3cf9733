# @package _global_
defaults:
  - any_ant

task:
  start: [1, 1]
  collect:
    steps: 1_000_000
