# @package _global_
# What the point and the ant share.
task:
  reward:
    scale: 10.0
    shift: -5.0
  change:  # how the environment differs from the one that the data was collected in
    open: []  # walls that are gone, as [[row,column],...]
    close: []  # cells that are walled up
    actuators: 1.0  # a factor on every action
  collect:
    seed: 0
    cells: null  # the cells that the data covers, as [[row,column],...]; null: all
    starts: null  # null: any covered cell
    goals: null
