# @package _global_
online:
  warmup_steps: 500
algo:
  critic_updates: 2
