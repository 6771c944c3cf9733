# @package _global_
offline.steps: 250_000
algo.critic.hidden: [256, 256]
algo.actor.hidden: [256, 256]
algo.penalty.lowest_gap: -inf
