# @package task
max_episode_steps: null  # null: the dataset's, or else the environment's own
reward:
  scale: 1.0
  shift: 0.0
