# @package _global_
defaults:
  - dense_tasks

offline.steps:
  by task.dataset: {"*/human-v* */expert-v*": 500_000, else: 1_000_000}
algo.next_value: min
algo.distillation_weight:
  by task.dataset:
    "*pen/expert-v*": 3_000.0
    "*pen/human-v* *relocate/human-v* *relocate/cloned-v*": 10_000.0
    "*/human-v* */expert-v*": 30_000.0
    else: 1_000.0
