format_version: 3
seed: 0
device: cpu
cuda_graph: false
compile: false
threads: 1
workers: null
run_dir: run
init_from: null
report: false
offline:
  steps: 5
online:
  steps: 8
  warmup_steps: 0
  warmup_policy: agent
replay:
  n_step: 3
  mode: mix
  offline_ratio: 0.5
eval:
  every: 1000
  episodes: 2
log:
  every: 250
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
    members: 2
    hidden:
    - 4
    layer_norm: false
    precision: float32
    output_scale: 0.1
    learning_rate: 0.001
    polyak: 0.02
  actor:
    hidden:
    - 4
    learning_rate: 0.001
    cloning_weight: 0.0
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
  beta: auto
  offline:
    gamma: 0.99
    batch_size: 128
    critic_updates: 1
    standardize_observations: true
    critic:
      _target_: o2o.agents.settings.CriticSettings
      members: 2
      hidden:
      - 4
      layer_norm: false
      precision: float32
      output_scale: 0.1
      learning_rate: 0.001
      polyak: 0.02
    actor:
      _target_: o2o.agents.settings.ActorSettings
      hidden:
      - 4
      learning_rate: 0.001
      cloning_weight: 0.0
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
      members: 2
      hidden:
      - 4
      layer_norm: false
      precision: float32
      output_scale: 0.1
      learning_rate: 0.001
      polyak: 0.02
    actor:
      _target_: o2o.agents.settings.ActorSettings
      hidden:
      - 4
      learning_rate: 0.001
      cloning_weight: 0.0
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
    _target_: o2o.agents.trust.TrustChecked
    calibrate_online: true
    beta: auto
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
  group: o2o-custom
task:
  reward:
    scale: 1.0
    shift: 0.0
  max_episode_steps: 6
  name: custom
  dataset: flat.hdf5
  env_id: Pendulum-v1
preset:
  name: cpu
