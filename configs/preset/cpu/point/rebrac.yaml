# @package _global_
algo.online.actor_penalty: 0.05  # the trust study's choice
