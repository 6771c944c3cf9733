# @package _global_
algo.anchor_weight: 4.0  # in its loss's units, converted as for Minari's ant
