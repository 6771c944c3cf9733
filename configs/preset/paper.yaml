# @package _global_
# The published settings are the values in train.yaml, robot/ and recipe/. The strides keep their loss in expectation.
algo:
  penalty.stride: 4
  backup.stride: 4
