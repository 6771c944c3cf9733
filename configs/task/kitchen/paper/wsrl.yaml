# @package _global_
defaults:
  - o2o

offline.steps: 250_000
online.steps: 500_000
