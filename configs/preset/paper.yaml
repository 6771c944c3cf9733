# @package _global_
# The published settings are the values in train.yaml, robot/ and recipe/.
algo:
  penalty:
    stride: 6  # the same loss in expectation, for less than half the arithmetic
