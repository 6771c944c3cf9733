# Later entries win. The values in this file are Cal-QL's published ones, less what belongs to the mazes.
# A stored run that lacks a setting takes it from here, so a new one starts out as "what was done before".
# Each comment beside a key goes into docs/settings.md: run scripts/settings_reference.py after a change.
defaults:
  - _self_
  - replay: mix
  - robot: custom
  - recipe: calql
  - preset: cpu
  - task: pointmaze-umaze
  - algo: o2o
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0  # of networks, replay, exploration and evaluation; not of generated data
device: auto  # auto, cpu, cuda or cuda:N
cuda_graph: false  # replay each update as one captured graph
compile: auto  # true: compile the whole update; auto: on the CPU, once a phase has made 5,000 updates
threads: null  # torch's; null: one per core
workers: null  # processes for evaluation and data generation; null: one per core
run_dir: null  # null: a new folder under runs/ or sweeps/
init_from: null  # a run folder whose pretraining to start from
ignore_edits: false  # true: edits to your own code don't change this run's results
report: true  # write one after a single run
tensorboard: false  # also write event files

preset:
  name: paper  # a label
  published: null  # a label, which can't be set
task:
  dataset: null  # generated, a Minari id or folder, a D4RL or OGBench name, or an HDF5 or .npz file
  env_id: null  # null: the environment that the dataset names, if any; none: train without a simulator
  action_bounds: null  # without a simulator: [low,high], as numbers or lists; null: the dataset's own
  held_out: 0.05  # without a simulator: the share of the episodes on which errors are measured
  max_episode_steps: null  # null: the dataset's, or else the environment's own
  score: null  # success counts any step, final_success the last; null: the task's own
  reference_returns: null  # [random,expert], which a normalised return puts at 0 and 100; null: the dataset's
  published_returns: {}  # the same by the environment's name, for datasets that have none
  env_kwargs: {}  # for the environment, online and in evaluation
  change:  # how the environment differs from the one that the data was collected in
    actuators: 1.0  # a factor on every action
    open: []  # a maze's walls that are gone, as [[row,column],...]
    close: []  # cells that are walled up
  single_goal: false  # a maze with its goal fixed and unseen, and the data relabelled for it
  reward:
    scale: 1.0  # training sees scale × reward + shift
    shift: 0.0
    span: 500.0  # rewards are then multiplied so that returns span this; null: left alone
  accept: []  # the data checks whose failure is intended
offline:
  steps: 1_000_000  # updates
  n_step: 1  # rewards summed in a pretraining target
online:
  steps: 1_000_000  # of all environments together
  envs: 1  # run side by side
  steps_per_update: 1  # the first update follows this many steps, or the warm-up if that is longer
  warmup_steps: 0  # steps taken before the first update
  warmup_policy: agent  # random: uniform actions
rounds:  # of o2o finetune
  updates_per_step: 4.0  # for each step that a round's episodes hold
  updates: null  # a round's in all, in place of that
replay:
  offline_ratio: null  # the dataset's share, with replay=mix
  n_step: 1  # rewards summed in a fine-tuning target
eval:
  every: 50_000
  episodes: 100
  early_every: null  # also evaluate this often at the start of fine-tuning, where policies dip
  early_steps: null  # up to this online step; null: up to the first of the usual evaluations
log:
  every: 1_000
checkpoint:
  every: 50_000
  keep: 2

# Each agent gets those of these that its class takes. algo.offline and algo.online change one phase's.
algo:
  gamma: 0.99  # the discount; auto: 0.97 to 0.99, by the longest episode
  batch_size: 256
  critic_updates: 1  # for each of the actor's
  sampled_actions: 10  # for the backup's maximum, and in each of the penalty's three groups
  chunk: 1  # steps whose actions are chosen at once, and taken without looking
  standardize_observations: false  # by the dataset's mean and deviation
  octaves: 0  # of the sines and cosines of the robot's position and goal that are added to an observation
  moving_weight: 1.0  # how many times as often a dataset row is drawn where the robot is under way
  anchor_weight: 0.0  # of the squared error to the pretrained actor, on online rows; it needs pretraining
  trusted_anchor_weight: 0.0  # the same, only at the states where algo=o2o trusts its reference
  actor_every: 1  # ReBRAC's actor and targets move at one update in this many
  initialization: orthogonal  # for ReBRAC
  actor_objective: min  # over the critic's members
  backup:
    members: null  # the minimum is over this many, drawn at random; null: all
    entropy: false  # whether the target has SAC's entropy term
    stride: 1  # all the next actions are scored on one row of the batch in this many
  critic:
    members: 5  # of the ensemble
    hidden: [256, 256, 256, 256, 256]
    layer_norm: false  # true: before each ReLU
    precision: float32  # of the hidden layers; tf32 is float32 on a CPU
    output_scale: null  # Q = middle + this × width × output, over the range of returns; null: the raw output
    learning_rate: 3.0e-4
    polyak: 0.005  # the target networks' rate
    expectile: 0.5  # of its targets that it fits; above the mean, the better n-step windows count for more
  actor:
    hidden: [256, 256, 256]
    layer_norm: false  # before each ReLU
    learning_rate: 1.0e-4
    cloning_weight: 0.0  # of the squared error to the dataset's actions
  imitation:  # for data of few episodes
    weight: 0.0  # of cloning the dataset and online successes, before it is scaled
    decay: 0.0  # AdamW's, of the actor, divided by √episodes
  gait:  # cloned from the data first; the algorithm then sees only the position and goal, and picks headings
    steps: 0  # of cloning; 0: no gait
    horizon: 25  # the steps over which a row's heading is measured
    octaves: 4  # of the sines and cosines that encode the position and goal
    hidden: [256, 256]
    batch_size: 256
    learning_rate: 2.0e-3
  entropy:
    initial_weight: 1.0  # SAC's α; fine-tuning keeps the pretrained one
    target_per_dimension: -1.0  # of the action
    learning_rate: ${..actor.learning_rate}
  penalty:  # CQL's
    weight: 5.0
    temperature: 1.0  # of the log-sum-exp
    lowest_gap: -200.0  # each row's gap is clipped here; may be -inf
    target_gap: null  # null: a fixed weight, with no dual variable
    dual_learning_rate: 3.0e-4
    members: null  # each minibatch penalises this many, drawn at random; null: all
    importance_sampling: true  # false weights the candidates alike, with the data's action among them
    backward: sampled
    stride: 1  # the penalty takes one row of the batch in this many

wandb:
  mode: disabled
  project: o2o
  entity: null
  group: ${algo.name}-${task.name}

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${o2o.sweep_folder:${run_dir}}
    subdir: ${o2o.job_folder:${hydra.overrides.task},${hydra.job.config.override_dirname.exclude_keys}}
  help:
    template: |
      ${hydra.help.header}

      Override any setting as key=value. Add -m to sweep over key=a,b,c.

        task    custom, adroit, kitchen, locomotion, ogbench, pointmaze-{umaze,medium,large},
                antmaze-{umaze,umaze-diverse,medium-play,medium-diverse,large-play,large-diverse}, which are
                Minari's, and the same six with -v2, which are D4RL's
        algo    o2o, disc_golf, calql, cql, iql, fql, rebrac, sac, rlpd, wsrl, bc
        preset  paper, cpu, cpu_flat
        replay  mix, append, online

      To list the settings of a choice: o2o train --cfg job --resolve task=... algo=...
      To see which file set each:       o2o train --sources task=... algo=...
