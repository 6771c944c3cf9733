# @package _global_
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: custom
  reward: {scale: 1.0, shift: 0.0}  # as they are, whatever a recipe says
