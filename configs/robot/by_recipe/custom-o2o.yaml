# @package _global_
# The published width means something only at the mazes' scale of values.
algo:
  beta: auto
