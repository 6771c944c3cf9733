# @package _global_
# A recipe is a paper's values, where they differ from those in train.yaml. Robots and presets override it.
task:
  reward:
    scale: 10.0
    shift: -5.0
