# @package _global_
algo.distillation_weight:
  by task.env_id: {"antmaze?large*": 3.0, else: 10.0}
