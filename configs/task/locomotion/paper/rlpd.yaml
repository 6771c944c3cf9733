# @package _global_
online.steps: 250_000
algo.critic.hidden: [256, 256]
algo.actor.hidden: [256, 256]
