# @package _global_
defaults:
  - o2o

algo.critic.members: 2
