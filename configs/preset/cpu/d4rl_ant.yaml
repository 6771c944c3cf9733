# @package _global_
# Small networks can drive this ant's joints, so it needs no gait. docs/d4rl.md explains these values.
offline:
  steps:
    by task.env_id: {"*-umaze-*": 6_000, "*-medium-*": 10_000, else: 20_000}
  n_step: 8
online:
  steps:
    by task.env_id: {"*-umaze-*": 20_000, else: 40_000}
  envs: 8
  steps_per_update: 8
  warmup_steps: 4_000  # or half of each batch is the same few rows at the start
replay.n_step: 8
eval:
  every:
    by task.env_id: {"*-umaze-*": 10_000, else: 20_000}
  episodes: 100
log.every: 2_000
checkpoint.every: 10_000

algo:
  gamma:
    by task.env_id: {"*-large-*": 0.997, else: 0.995}
  octaves:
    by task.env_id: {"*-large-*": 4, else: 3}
  moving_weight: 10.0
  batch_size: 256
  sampled_actions: 1
  actor_objective: mean
  anchor_weight: 20.0
  critic:
    members: 3
    hidden: [128, 128, 128]
    layer_norm: true
    output_scale: 0.03
    polyak: 0.05
    expectile: 0.8
  actor: {hidden: [256, 256], cloning_weight: 80.0}
  entropy.initial_weight: 0.1
  penalty: {weight: 0.1, stride: 4}

when:
  algo=disc_golf:
    online.steps_per_update: 3  # as many updates as the others make in both phases
