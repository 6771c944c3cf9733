# @package _global_
defaults:
  - /learner/agent@algo.offline
  - /learner/agent@algo.online
  - override /recipe: iql
  - override /replay: append

algo:
  name: iql
  actor:
    cloning_weight: 0.0  # the loss is a form of cloning already
  offline: &iql
    _target_: o2o.agents.iql.IQL
    expectile: ${algo.expectile}
    inverse_temperature: ${algo.inverse_temperature}
    largest_weight: ${algo.largest_weight}
    actor_decay_steps: ${offline.steps}
  online:
    <<: *iql
    actor_decay_steps: 0  # a constant rate
