# @package _global_
algo:
  beta: 50.0  # on a custom task too
