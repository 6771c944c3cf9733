# @package _global_
# task.dataset=D4RL/{pen,door,hammer,relocate}/{human,cloned,expert}-v2
defaults:
  - _self_
  - optional adroit/${preset}/${recipe}
  - override /robot: custom
  - override /preset: cpu

task:
  name: adroit
  score: normalized_return
  published_returns:
    AdroitHandPen: [96.262799, 3076.8331017826877]  # D4RL's, over 100 steps
