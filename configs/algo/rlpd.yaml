# @package _global_
defaults:
  - sac
  - override /recipe: rlpd
  - override /replay: mix

algo:
  name: rlpd
