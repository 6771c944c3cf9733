# @package _global_
# Minutes on two cores.
preset:
  name: cpu

threads: 1
offline:
  steps: 4_000
online:
  steps: 4_000
eval:
  every: 1_000
  episodes: 50
log:
  every: 250
checkpoint:
  every: 2_000

algo:
  batch_size: 128
  sampled_actions: 4
  standardize_observations: true
  critic:
    hidden: [64, 64]
    output_scale: 0.1
    learning_rate: 1.0e-3
    polyak: 0.02
  actor:
    hidden: [64, 64]
    learning_rate: 1.0e-3
  penalty:
    target_gap: null

when:
  robot=custom:
    offline.n_step: 5
    algo.critic: {layer_norm: true, output_scale: 0.03}
    algo.penalty: {weight: 0.5, stride: 4}

  # A small pretraining's values are far off, and a wide band's edge is a step in the target.
  recipe=o2o robot=custom:
    algo.beta: 10.0

  robot=point:
    algo.actor.cloning_weight: 30.0  # without it the policy drives into corners, on mazes larger than the U

  # News must cross a 130-step route within a few thousand updates. The other algorithms are not tuned for this.
  algo=calql robot=point: &quick
    replay.n_step: 10
    algo.critic: {learning_rate: 3.0e-3, polyak: 0.05}
    algo.actor.learning_rate: 3.0e-3
  algo=cql robot=point: *quick
  algo=wsrl robot=point: *quick

  # The anchor guards what is right already, and unlike the penalty it lets go of the rest.
  recipe=o2o robot=point:
    algo: {beta: 100.0, check: online, trusted_anchor_weight: 20.0}
    algo.online.penalty.weight: 0.0

  # A small critic doesn't find a gait in minutes, so that is cloned, and the algorithm steers it.
  robot=ant:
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

  recipe=sac:
    online.warmup_steps: 500

  recipe=rlpd:
    algo.critic_updates: 2

  recipe=wsrl:
    online.warmup_steps: 1_000
    algo.critic_updates: 2

  recipe=fql robot=ant:
    algo: {distillation_weight: 100.0, anchor_weight: 400.0}

  recipe=rebrac:
    algo: {actor_penalty: 0.2, exploration_noise: 0.1}

  recipe=rebrac robot=maze:
    task.reward: {scale: 1.0, shift: -1.0}

  recipe=rebrac robot=ant:
    algo: {critic_penalty: 0.0, anchor_weight: 1.3}

  # A high expectile follows the small critic's noise, and the actor needs a faster rate for its few steps.
  recipe=iql robot=point:
    algo.expectile: 0.7
    algo.actor.learning_rate: 3.0e-3

  recipe=iql robot=ant:
    algo.inverse_temperature: 0.3
    algo.anchor_weight: 10.0
