# @package _global_
online.steps: 500_000
algo.critic.hidden: [256, 256, 256, 256]
algo.actor: {hidden: [256, 256], layer_norm: true}
algo.penalty.members: 2
