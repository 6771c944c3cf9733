# @package _global_
# Its penalties were published for these very tasks, and those of any/rebrac.yaml were chosen on others.
defaults:
  - /recipe/rebrac/paper/d4rl_ant
