# @package _global_
# What the point and the ant share.
task:
  reward:
    scale: 10.0
    shift: -5.0
    span: 505.0  # which that has already
  collect:
    seed: 0
    cells: null  # the cells that the data covers, as [[row,column],...]; null: all
    starts: null  # null: any covered cell
    goals: null
