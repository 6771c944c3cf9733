# @package _global_
# A recipe is a paper's values, where they differ from those in train.yaml, which are Cal-QL's.
