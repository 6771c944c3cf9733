format_version: 4
seed: 0
device: cpu
cuda_graph: false
compile: false
threads: 1
workers: null
run_dir: run
init_from: null
report: false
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
  accept:
  - walls
  - replay
  - resets
  - terminals
  - rewards
  score: null
  start: null
  goal: null
  collect: null
  change: null
offline:
  steps: 5
  n_step: 2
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
  name: o2o
  calibrate_online: true
  offline:
    _target_: o2o.agents.calql.CalQL
    calibrate_online: true
  online:
    _target_: o2o.agents.trust.TrustChecked
  gate: target
  check: independent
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
    n_step: 2
    agent:
      _target_: o2o.agents.calql.CalQL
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
      calibrate_online: true
  overrides:
    task.dataset: flat.hdf5
    task.env_id: Pendulum-v1
    task.max_episode_steps: 6
    offline.steps: 5
    offline.n_step: 2
    online.steps: 8
    eval.episodes: 2
    algo.critic.members: 2
    algo.critic.hidden:
    - 4
    algo.actor.hidden:
    - 4
  defaults:
    task.dataset: null
    task.env_id: null
    task.max_episode_steps: null
    offline.steps: 4000
    offline.n_step: 1
    online.steps: 4000
    eval.episodes: 50
    algo.critic.members: 5
    algo.critic.hidden:
    - 64
    - 64
    algo.actor.hidden:
    - 64
    - 64
