# @package _global_
online.steps: 1_000_000
task.reward.span: null
algo: {critic_updates: 1, backup.entropy: false}
