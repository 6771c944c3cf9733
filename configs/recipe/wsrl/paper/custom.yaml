# @package _global_
online.steps: 500_000
algo.actor.layer_norm: true
algo.penalty.members: 2
algo.online.sampled_actions: 1
