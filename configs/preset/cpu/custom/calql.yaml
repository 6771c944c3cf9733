# @package _global_
algo.critic.members: 3
