# @package _global_
algo:
  inverse_temperature: 2.0
  critic.expectile: 0.5  # its state value takes one already
  actor.learning_rate: 2.0e-3
  anchor_weight: 0.1  # in its loss's units, converted as for Minari's ant
