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
  robot=point:
    algo.actor.cloning_weight: 30.0  # without it the policy drives into corners, on mazes larger than the U

  robot=ant:
    offline.steps: 24_000
    online.steps: 18_000
    eval.every: 6_000
    checkpoint.every: 6_000
    # A small critic doesn't find the gait in minutes, so the actor is large and also clones the data.
    algo.actor:
      hidden: [256, 256, 256]
      learning_rate: 5.0e-4
      cloning_weight: 1000.0
    # The members' disagreement compounds in the backup, so the critic moves gently and is held near the returns.
    algo.critic:
      output_scale: 0.02
      learning_rate: 3.0e-4
      polyak: 0.01
    algo.penalty.weight: 10.0

  recipe=sac:
    online.warmup_steps: 500

  recipe=rlpd:
    algo.critic_updates: 2

  recipe=wsrl:
    online.warmup_steps: 1_000
    algo.critic_updates: 2

  # A high expectile follows the small critic's noise, and the actor needs a faster rate for its few steps.
  recipe=iql robot=point:
    algo.expectile: 0.7
    algo.actor.learning_rate: 3.0e-3

  # At the published values the actor never learns the gait from this small critic.
  recipe=iql robot=ant:
    algo.expectile: 0.7
    algo.inverse_temperature: 0.3
