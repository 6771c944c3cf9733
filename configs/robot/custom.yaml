# @package _global_
# Any other robot, which has the neutral values of train.yaml.
