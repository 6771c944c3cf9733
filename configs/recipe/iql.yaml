# @package _global_
task.reward.span: 100.0  # that of the returns in its paper's tasks

algo:
  expectile: 0.9
  inverse_temperature: 10.0
  largest_weight: 100.0
  critic:
    members: 2
    hidden: [256, 256]
  actor:
    hidden: [256, 256]
    learning_rate: 3.0e-4

when:
  # As CORL does, whose runs are the IQL column of the paper's table.
  preset=paper robot=d4rl_ant:
    algo.standardize_observations: true
  robot=maze:
    task.reward: {scale: 1.0, shift: -1.0}
