# @package _global_
# These values are from the binary tasks, which Minari lacks. The rewards are given the span of those.
offline.steps: 20_000
algo.critic.hidden: [512, 512, 512]
algo.actor.hidden: [512, 512]
algo.penalty: {weight: 1.0, lowest_gap: -inf}
