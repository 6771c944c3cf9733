format_version: 3
seed: 1
device: auto
cuda_graph: false
compile: false
threads: 1
workers: 1
run_dir: sweeps/trust-study/wall/no-penalty-seed1
init_from: sweeps/trust-study/pretraining/point-calql-seed1
report: false
offline:
  steps: 0
online:
  steps: 8000
  warmup_steps: 0
  warmup_policy: agent
replay:
  n_step: 1
  mode: mix
  offline_ratio: 0.5
eval:
  every: 1000
  episodes: 50
log:
  every: 1000
checkpoint:
  every: 2000
  keep: 2
algo:
  gamma: 0.99
  batch_size: 128
  critic_updates: 1
  sampled_actions: 4
  standardize_observations: true
  actor_objective: min
  backup:
    members: null
    entropy: false
  critic:
    members: 5
    hidden:
    - 64
    - 64
    layer_norm: false
    precision: float32
    output_scale: 0.1
    learning_rate: 0.001
    polyak: 0.02
  actor:
    hidden:
    - 64
    - 64
    learning_rate: 0.001
    cloning_weight: 30.0
  entropy:
    initial_weight: 1.0
    target_per_dimension: -1.0
    learning_rate: 0.001
  penalty:
    weight: 5.0
    temperature: 1.0
    lowest_gap: -200.0
    target_gap: null
    dual_learning_rate: 0.0003
    backward: sampled
    stride: 1
  beta: 50.0
  offline:
    gamma: 0.99
    batch_size: 128
    critic_updates: 1
    standardize_observations: true
    critic:
      _target_: o2o.agents.settings.CriticSettings
      members: 5
      hidden:
      - 64
      - 64
      layer_norm: false
      precision: float32
      output_scale: 0.1
      learning_rate: 0.001
      polyak: 0.02
    actor:
      _target_: o2o.agents.settings.ActorSettings
      hidden:
      - 64
      - 64
      learning_rate: 0.001
      cloning_weight: 30.0
    sampled_actions: 4
    actor_objective: min
    backup:
      _target_: o2o.agents.settings.BackupSettings
      members: null
      entropy: false
    entropy:
      _target_: o2o.agents.settings.EntropySettings
      initial_weight: 1.0
      target_per_dimension: -1.0
      learning_rate: 0.001
    penalty:
      _target_: o2o.agents.settings.PenaltySettings
      weight: 5.0
      temperature: 1.0
      lowest_gap: -200.0
      target_gap: null
      dual_learning_rate: 0.0003
      backward: sampled
      stride: 1
    _target_: o2o.agents.calql.CalQL
    calibrate_online: true
  online:
    gamma: 0.99
    batch_size: 128
    critic_updates: 1
    standardize_observations: true
    critic:
      _target_: o2o.agents.settings.CriticSettings
      members: 5
      hidden:
      - 64
      - 64
      layer_norm: false
      precision: float32
      output_scale: 0.1
      learning_rate: 0.001
      polyak: 0.02
    actor:
      _target_: o2o.agents.settings.ActorSettings
      hidden:
      - 64
      - 64
      learning_rate: 0.001
      cloning_weight: 30.0
    sampled_actions: 4
    actor_objective: min
    backup:
      _target_: o2o.agents.settings.BackupSettings
      members: null
      entropy: false
    entropy:
      _target_: o2o.agents.settings.EntropySettings
      initial_weight: 1.0
      target_per_dimension: -1.0
      learning_rate: 0.001
    penalty:
      _target_: o2o.agents.settings.PenaltySettings
      weight: 0
      temperature: 1.0
      lowest_gap: -200.0
      target_gap: null
      dual_learning_rate: 0.0003
      backward: sampled
      stride: 1
    _target_: o2o.agents.trust.TrustChecked
    calibrate_online: true
    beta: 50.0
    gate: target
    check: independent
    optimism: one_step
  name: o2o
  calibrate_online: true
  gate: target
  check: independent
  optimism: one_step
wandb:
  mode: disabled
  project: o2o
  entity: null
  group: o2o-pointmaze-medium
task:
  reward:
    scale: 10.0
    shift: -5.0
  max_episode_steps: null
  change:
    open:
    - - 5
      - 5
    close:
    - - 5
      - 6
    actuators: 1.0
  collect:
    seed: 0
    cells: null
    starts: null
    goals: null
    noise: 0.5
    steps: 200000
  dataset: generated
  start: null
  name: pointmaze-medium
  env_id: PointMaze_Medium-v3
  goal:
  - 6
  - 6
preset:
  name: cpu
