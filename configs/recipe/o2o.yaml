# @package _global_
algo:
  beta: auto  # in units of the transformed reward; auto: a tenth of the span of the dataset's returns
  check: independent  # or online, self

when:
  robot=maze:
    algo.beta: 50.0
