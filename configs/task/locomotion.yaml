# @package _global_
# task.dataset=mujoco/{hopper,halfcheetah,walker2d}/{simple,medium,expert}-v0, or a file with task.env_id
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: locomotion
  score: normalized_return
  published_returns:  # D4RL's
    Hopper: [-20.272305, 3234.3]
    HalfCheetah: [-280.178953, 12135.0]
    Walker2d: [1.629008, 4592.3]
    Ant: [-325.6, 3879.7]

when:
  preset=paper recipe=calql: &published
    offline.steps: 250_000
    algo.critic.hidden: [256, 256]
    algo.actor.hidden: [256, 256]
  preset=paper recipe=o2o: *published
  preset=paper recipe=wsrl: *published
  preset=paper recipe=iql:
    offline.steps: 250_000
    algo: {expectile: 0.7, inverse_temperature: 3.0}
