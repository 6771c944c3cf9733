# @package _global_
# A small critic doesn't find a gait in minutes, so that is cloned, and the algorithm steers it.
offline: {steps: 5_000, n_step: 25}
online: {steps: 40_000, envs: 8, steps_per_update: 16}
replay.n_step: 25
eval.every: 20_000
log.every: 1_000
checkpoint.every: 10_000
algo.gait.steps: 20_000
algo.gamma: 0.998  # the large maze takes 500 steps
algo.penalty.weight: 30.0
algo.actor: {hidden: [128, 128], learning_rate: 5.0e-4, cloning_weight: 500.0}
algo.anchor_weight: 2000.0  # without it the ant comes to cut corners, and trips on the walls
