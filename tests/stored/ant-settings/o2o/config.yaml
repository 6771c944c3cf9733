format_version: 2
seed: 0
device: auto
cuda_graph: false
compile: false
threads: 1
workers: 1
run_dir: sweeps/trust-study/ant/o2o-seed0
init_from: sweeps/trust-study/pretraining/ant-calql-seed0
report: false
offline:
  steps: 0
online:
  steps: 18000
  warmup_steps: 0
  warmup_policy: agent
eval:
  every: 6000
  episodes: 50
log:
  every: 1000
checkpoint:
  every: 6000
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
    output_scale: 0.02
    learning_rate: 0.0003
    polyak: 0.01
  actor:
    hidden:
    - 256
    - 256
    - 256
    learning_rate: 0.0005
    cloning_weight: 1000.0
  entropy:
    initial_weight: 1.0
    target_per_dimension: -1.0
    learning_rate: 0.0005
  penalty:
    weight: 10.0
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
      output_scale: 0.02
      learning_rate: 0.0003
      polyak: 0.01
    actor:
      _target_: o2o.agents.settings.ActorSettings
      hidden:
      - 256
      - 256
      - 256
      learning_rate: 0.0005
      cloning_weight: 1000.0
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
      learning_rate: 0.0005
    penalty:
      _target_: o2o.agents.settings.PenaltySettings
      weight: 10.0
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
      output_scale: 0.02
      learning_rate: 0.0003
      polyak: 0.01
    actor:
      _target_: o2o.agents.settings.ActorSettings
      hidden:
      - 256
      - 256
      - 256
      learning_rate: 0.0005
      cloning_weight: 1000.0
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
      learning_rate: 0.0005
    penalty:
      _target_: o2o.agents.settings.PenaltySettings
      weight: 10.0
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
  group: o2o-antmaze-umaze
task:
  reward:
    scale: 10.0
    shift: -5.0
  max_episode_steps: null
  change:
    open: []
    close: []
    actuators: 1.0
  collect:
    seed: 0
    cells: null
    starts:
    - - 3
      - 1
    goals:
    - - 1
      - 1
    noise: 0.2
    steps: 200000
  name: antmaze-umaze
  dataset: generated
  env_id: AntMaze_UMaze-v4
  start:
  - 3
  - 1
  goal:
  - 1
  - 1
preset:
  name: cpu
replay:
  mode: mix
  offline_ratio: 0.5
