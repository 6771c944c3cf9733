# @package _global_
algo: {critic_penalty: 0.0, anchor_weight: 1.3}
