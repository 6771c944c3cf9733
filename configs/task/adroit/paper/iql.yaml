# @package _global_
# From the binary tasks, as in o2o.yaml.
offline.steps: 20_000
task.reward.span: 500.0
algo: {expectile: 0.7, inverse_temperature: 0.5}
