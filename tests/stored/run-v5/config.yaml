format_version: 5
seed: 0
device: cpu
cuda_graph: false
compile: false
threads: 1
workers: null
run_dir: run
init_from: null
report: false
tensorboard: false
preset:
  name: cpu
task:
  name: custom
  dataset: flat.hdf5
  env_id: Pendulum-v1
  max_episode_steps: 6
  reward:
    scale: 1.0
    shift: 0.0
    span: null
  accept:
  - walls
  - replay
  - resets
  - terminals
  - rewards
  score: null
  reference_returns: null
  published_returns: {}
  env_kwargs: {}
  change:
    open: []
    close: []
    actuators: 1.0
  single_goal: false
  start: null
  goal: null
  collect: null
offline:
  steps: 5
  n_step: 1
online:
  steps: 8
  envs: 1
  steps_per_update: 1
  warmup_steps: 0
  warmup_policy: agent
replay:
  mode: mix
  offline_ratio: 0.5
  n_step: 1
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
  chunk: 1
  standardize_observations: true
  anchor_weight: 0.0
  trusted_anchor_weight: 0.0
  actor_objective: min
  backup:
    members: null
    entropy: false
    stride: 2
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
  gait:
    steps: 0
    horizon: 25
    octaves: 4
    hidden:
    - 256
    - 256
    batch_size: 256
    learning_rate: 0.002
  entropy:
    initial_weight: 1.0
    target_per_dimension: -1.0
    learning_rate: 0.001
  penalty:
    weight: 5
    temperature: 1.0
    lowest_gap: -200.0
    target_gap: null
    dual_learning_rate: 0.0003
    backward: sampled
    stride: 1
  beta: auto
  check: independent
  name: o2o
  calibrate_online: true
  offline:
    _target_: o2o.agents.calql.CalQL
    calibrate_online: true
  online:
    _target_: o2o.agents.trust.TrustChecked
  gate: target
  optimism: one_step
wandb:
  mode: disabled
  project: o2o
  entity: null
  group: o2o-custom
origin:
  pretraining:
    steps: 5
    seed: 0
    n_step: 1
    agent:
      _target_: o2o.agents.calql.CalQL
      gamma: 0.99
      batch_size: 128
      critic_updates: 1
      sampled_actions: 4
      chunk: 1
      standardize_observations: true
      anchor_weight: 0.0
      actor_objective: min
      backup:
        members: null
        entropy: false
        stride: 2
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
      gait:
        steps: 0
        horizon: 25
        octaves: 4
        hidden:
        - 256
        - 256
        batch_size: 256
        learning_rate: 0.002
      entropy:
        initial_weight: 1.0
        target_per_dimension: -1.0
        learning_rate: 0.001
      penalty:
        weight: 5
        temperature: 1.0
        lowest_gap: -200.0
        target_gap: null
        dual_learning_rate: 0.0003
        backward: sampled
        stride: 1
      calibrate_online: true
  overrides:
    task.dataset: flat.hdf5
    task.env_id: Pendulum-v1
    task.max_episode_steps: 6
    task.reward.span: null
    offline.steps: 5
    offline.n_step: 1
    online.steps: 8
    eval.episodes: 2
    algo.backup.stride: 2
    algo.critic.members: 2
    algo.critic.hidden:
    - 4
    algo.critic.layer_norm: false
    algo.critic.output_scale: 0.1
    algo.actor.hidden:
    - 4
    algo.penalty.weight: 5
    algo.penalty.stride: 1
    algo.beta: auto
  defaults:
    task.dataset: null
    task.env_id: null
    task.max_episode_steps: null
    task.reward.span: 500.0
    offline.steps: 4000
    offline.n_step: 5
    online.steps: 4000
    eval.episodes: 50
    algo.backup.stride: 1
    algo.critic.members: 5
    algo.critic.hidden:
    - 64
    - 64
    algo.critic.layer_norm: true
    algo.critic.output_scale: 0.03
    algo.actor.hidden:
    - 64
    - 64
    algo.penalty.weight: 0.5
    algo.penalty.stride: 4
    algo.beta: 10.0
