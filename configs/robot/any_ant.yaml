# @package _global_
# What Minari's ant and D4RL's share.
defaults:
  - maze

task:
  collect:
    noise: 0.2

algo:
  penalty:
    target_gap: 0.8  # it contains the volume of the action space, so it doesn't carry over to other robots
