# @package _global_
algo.anchor_weight: 10.0  # in its loss's units, converted as for Minari's ant
