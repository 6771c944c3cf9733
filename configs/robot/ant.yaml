# @package _global_
# Minari's. It has a file of its own so that presets can tell it from D4RL's.
defaults:
  - any_ant
