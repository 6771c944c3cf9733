# @package _global_
defaults:
  - ant

task:
  start: [1, 1]
  collect: null
