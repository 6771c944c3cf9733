# @package _global_
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: custom
  dataset: null  # a Minari id or folder, or a flat HDF5 file
  env_id: null  # null: the environment that the dataset names
