# @package task
defaults:
  - maze

collect:
  noise: 0.2
