# @package _global_
offline.steps: 500_000
online.steps: 1_500_000
algo.critic.hidden: [512, 512, 512]
algo.actor.hidden: [512, 512, 512]
algo.penalty: {importance_sampling: false, lowest_gap: -inf}
