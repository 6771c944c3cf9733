# @package _global_
algo.critic_updates: 2
