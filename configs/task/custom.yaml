# @package _global_
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: custom
  reward: {scale: 1.0, shift: 0.0}  # whatever a recipe says
