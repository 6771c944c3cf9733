# @package _global_
algo.inverse_temperature: 0.3
algo.anchor_weight: 10.0
