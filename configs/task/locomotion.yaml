# @package _global_
# task.dataset=mujoco/{hopper,halfcheetah,walker2d}/{simple,medium,expert}-v0, or a file with task.env_id
defaults:
  - _self_
  - optional locomotion/${preset}
  - optional locomotion/${preset}/${recipe}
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
