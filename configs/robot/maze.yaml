# @package task
# What the point and the ant share.
max_episode_steps: null  # null: the environment's own
reward:
  scale: 10.0
  shift: -5.0
collect:
  seed: 0
  cells: null  # the cells that the data covers, as [[row,column],...]; null: all
  starts: null  # null: any covered cell
  goals: null
