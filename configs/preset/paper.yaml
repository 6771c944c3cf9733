# @package _global_
# The published settings are the values in train.yaml, robot/ and recipe/.
