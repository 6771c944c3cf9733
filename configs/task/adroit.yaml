# @package _global_
# task.dataset=D4RL/{pen,door,hammer,relocate}/{human,cloned,expert}-v2
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: adroit
  score: normalized_return

when:
  preset=paper recipe=calql: &published
    offline.steps: 20_000
    algo.critic.hidden: [512, 512, 512]
    algo.actor.hidden: [512, 512]
    algo.penalty.weight: 1.0
  preset=paper recipe=o2o: *published
  preset=paper recipe=wsrl: *published
  preset=paper recipe=iql:
    offline.steps: 20_000
    task.reward.span: 500.0
    algo: {expectile: 0.7, inverse_temperature: 0.5}
