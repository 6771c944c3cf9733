# The arguments that every agent built on CQL takes.
defaults:
  - sac

penalty:
  _target_: o2o.agents.settings.PenaltySettings
  weight: ${algo.penalty.weight}
  temperature: ${algo.penalty.temperature}
  lowest_gap: ${algo.penalty.lowest_gap}
  target_gap: ${algo.penalty.target_gap}
  dual_learning_rate: ${algo.penalty.dual_learning_rate}
  backward: ${algo.penalty.backward}
  stride: ${algo.penalty.stride}
