# @package _global_
defaults:
  - o2o
