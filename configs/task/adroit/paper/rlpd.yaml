# @package _global_
# From the binary tasks, as in o2o.yaml.
online.steps: 1_000_000
task.reward.span: 100.0
algo.backup.entropy: false
