# @package _global_
online.warmup_steps: 1_000
algo.critic_updates: 2
