# @package _global_
# Its penalties were published for these very tasks, and those of any/rebrac.yaml were chosen on others.
defaults:
  - /recipe/rebrac/paper/d4rl_ant

algo.anchor_weight: 0.03  # in its loss's units, converted as for Minari's ant
