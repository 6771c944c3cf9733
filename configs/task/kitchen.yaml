# @package _global_
# task.dataset=D4RL/kitchen/{complete,partial,mixed}-v2
defaults:
  - _self_
  - optional kitchen/${preset}
  - optional kitchen/${preset}/${recipe}
  - override /robot: custom
  - override /preset: cpu

task:
  name: kitchen
  score: normalized_return
  published_returns:
    FrankaKitchen: [0, 4]  # subtasks
  reward.shift: -4.0  # a step pays the number of subtasks that are done
