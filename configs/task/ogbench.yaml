# @package _global_
# task.dataset=antmaze-large-navigate-singletask-task1-v0, and so on. It needs the extra o2o[ogbench].
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: ogbench
  score: success

when:
  preset=paper:
    eval: {every: 100_000, episodes: 50}
    algo.critic: {hidden: [512, 512, 512, 512], layer_norm: true}
    algo.actor: {hidden: [512, 512, 512, 512], learning_rate: 3.0e-4}
    algo.gamma:
      by task.dataset task.env_id: {"*antmaze-giant-* *humanoidmaze-* *antsoccer-*": 0.995, else: 0.99}
  preset=paper recipe=fql:
    preset.published:
      by algo.name:
        fql:
          by task.dataset:
            ? >-
              antmaze-large-navigate-* antmaze-giant-navigate-* humanoidmaze-medium-navigate-*
              humanoidmaze-large-navigate-* antsoccer-arena-navigate-* cube-single-play-* cube-double-play-*
              cube-triple-play-* scene-play-* puzzle-3x3-play-* puzzle-4x4-play-*
            : true
            else: false
        else: false
    task.reward.span: null
    online.warmup_steps:
      by algo.chunk: {1: 0, else: 5_000}
    algo.next_value:
      by task.dataset task.env_id: {"*antmaze-large-* *antmaze-giant-*": min, else: mean}
    algo.distillation_weight:  # that of fine-tuning, where the paper has both
      by algo.chunk:
        1:
          by task.dataset task.env_id:
            "*humanoidmaze-large-* *antsoccer-*": 30.0
            "*humanoidmaze-* *cube-triple-*": 100.0
            "*cube-* *scene-*": 300.0
            "*puzzle-*": 1_000.0
            else: 10.0
        else: 100.0
  preset=paper recipe=iql:
    task.reward.span: null
  preset=paper recipe=rebrac:
    task.reward.span: null
    algo: {actor_penalty: 0.01, critic_penalty: 0.01, critic.learning_rate: 3.0e-4}
  preset=paper recipe=rlpd:
    online.steps: 1_000_000
    task.reward.span: null
    algo: {critic_updates: 1, backup.entropy: false}
