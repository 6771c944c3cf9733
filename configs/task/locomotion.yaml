# @package _global_
# task.dataset=mujoco/{hopper,halfcheetah,walker2d}/{simple,medium,expert}-v0, or a file with task.env_id
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: locomotion
  score: normalized_return
  published_returns:  # D4RL's
    Hopper: [-20.272305, 3234.3]
    HalfCheetah: [-280.178953, 12135.0]
    Walker2d: [1.629008, 4592.3]
    Ant: [-325.6, 3879.7]

when:
  preset=paper:
    preset.published:
      by algo.name:
        cql iql rebrac rlpd wsrl:  # on D4RL's own files; Minari's data is new
          by task.dataset: {"*_medium-v2.hdf5 *_expert-v2.hdf5 *_medium_replay-v2.hdf5": true, else: false}
        else: false
    task.reward.span: null
  preset=paper recipe=o2o: &conservative
    offline.steps: 250_000
    algo.critic.hidden: [256, 256]
    algo.actor.hidden: [256, 256]
    algo.penalty.lowest_gap: -inf
  preset=paper recipe=calql: {<<: *conservative, algo.critic.members: 2}
  preset=paper recipe=wsrl: *conservative
  preset=paper recipe=iql:
    offline.steps: 250_000
    algo: {expectile: 0.7, inverse_temperature: 3.0}
  preset=paper recipe=rlpd:
    online.steps: 250_000
    algo.critic.hidden: [256, 256]
    algo.actor.hidden: [256, 256]
  preset=paper recipe=rebrac:
    algo: {batch_size: 1024, critic.learning_rate: 1.0e-3, actor.learning_rate: 1.0e-3}
    algo.actor_penalty:
      by task.dataset:
        "*halfcheetah?medium-v*": 0.001
        "*walker2d?medium-v* *hopper*medium_replay-v* *walker2d*medium_replay-v*": 0.05
        "*hopper*expert-v*": 0.1
        else: 0.01
    algo.critic_penalty:
      by task.dataset:
        "*halfcheetah*medium_replay-v*": 0.001
        "*walker2d?medium-v* *hopper?expert-v* *halfcheetah?medium_expert-v*": 0.1
        "*walker2d?expert-v* *hopper*medium_replay-v*": 0.5
        else: 0.01
