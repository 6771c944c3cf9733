# @package _global_
algo.anchor_weight: 0.25  # in its loss's units, converted as for Minari's ant
