# @package _global_
offline: {steps: 24_000, n_step: 1}
online: {steps: 18_000, envs: 1, steps_per_update: 1}
replay.n_step: 1
eval.every: 6_000
log.every: 250
checkpoint.every: 6_000
algo.gait.steps: 0
algo.gamma: 0.99
algo.anchor_weight: 0.0
algo.actor: {hidden: [256, 256, 256], cloning_weight: 1000.0}
# The members' disagreement compounds in the backup, so the critic moves gently and is held near the returns.
algo.critic: {output_scale: 0.02, learning_rate: 3.0e-4, polyak: 0.01}
algo.penalty.weight: 10.0
