# @package _global_
algo: {distillation_weight: 100.0, anchor_weight: 400.0}
