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
  reward.shift: -4.0  # a step pays the number of subtasks that are done

when:
  preset=paper:
    preset.published:
      by algo.name:
        calql cql wsrl:
          by task.dataset: {"*d4rl/kitchen/*": true, else: false}
        else: false
    task.reward.span: null
  preset=paper recipe=o2o: &conservative
    offline.steps: 500_000
    online.steps: 1_500_000
    algo.critic.hidden: [512, 512, 512]
    algo.actor.hidden: [512, 512, 512]
    algo.penalty: {importance_sampling: false, lowest_gap: -inf}
  preset=paper recipe=calql: {<<: *conservative, algo.critic.members: 2}
  preset=paper recipe=wsrl:
    <<: *conservative
    offline.steps: 250_000
    online.steps: 500_000
  preset=paper recipe=iql:
    offline.steps: 250_000
    online.steps: 1_500_000
    algo: {expectile: 0.7, inverse_temperature: 0.5}
