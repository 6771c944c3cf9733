# @package _global_
# task.dataset=D4RL/kitchen/{complete,partial,mixed}-v2
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: kitchen
  score: normalized_return
  published_returns:
    FrankaKitchen: [0, 4]  # subtasks

when:
  preset=paper recipe=calql: &published
    offline.steps: 500_000
    online.steps: 1_500_000
    algo.critic.hidden: [512, 512, 512]
    algo.actor.hidden: [512, 512, 512]
  preset=paper recipe=o2o: *published
  preset=paper recipe=wsrl:
    <<: *published
    offline.steps: 250_000
  preset=paper recipe=iql:
    offline.steps: 250_000
    online.steps: 1_500_000
    task.reward.span: 400.0
    algo: {expectile: 0.7, inverse_temperature: 0.5}
