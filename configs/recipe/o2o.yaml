# @package _global_
defaults:
  - calql

algo:
  beta: 50.0  # in units of the transformed reward; auto: a tenth of the span of the dataset's returns
