# @package _global_
defaults:
  - _self_
  - optional o2o/${robot}

algo:
  beta: auto  # in units of the transformed reward; auto: a tenth of the span of the dataset's returns
  check: independent  # or online, self
