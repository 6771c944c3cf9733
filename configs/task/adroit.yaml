# @package _global_
# task.dataset=D4RL/{pen,door,hammer,relocate}/{human,cloned,expert}-v2
defaults:
  - override /robot: custom
  - override /preset: cpu

task:
  name: adroit
  score: normalized_return
  published_returns:
    AdroitHandPen: [96.262799, 3076.8331017826877]  # D4RL's, over 100 steps

when:
  # These values are from the binary tasks, which Minari lacks. The rewards are given the span of those.
  preset=paper recipe=o2o: &conservative
    offline.steps: 20_000
    algo.critic.hidden: [512, 512, 512]
    algo.actor.hidden: [512, 512]
    algo.penalty: {weight: 1.0, lowest_gap: -inf}
  preset=paper recipe=calql: {<<: *conservative, algo.critic.members: 2}
  preset=paper recipe=wsrl: *conservative
  preset=paper recipe=iql:
    offline.steps: 20_000
    task.reward.span: 500.0
    algo: {expectile: 0.7, inverse_temperature: 0.5}
  preset=paper recipe=rlpd:
    online.steps: 1_000_000
    task.reward.span: 100.0
    algo.backup.entropy: false

  # These are from the dense tasks: of fine-tuning on the cloned data, and else of pretraining.
  preset=paper recipe=fql:
    preset.published: &published
      by algo.name:
        fql rebrac:
          by task.dataset: {"*d4rl/*/human-v* *d4rl/*/cloned-v* *d4rl/*/expert-v*": true, else: false}
        else: false
    task.reward.span: null
    offline.steps:
      by task.dataset: {"*/human-v* */expert-v*": 500_000, else: 1_000_000}
    algo.next_value: min
    algo.distillation_weight:
      by task.dataset:
        "*pen/expert-v*": 3_000.0
        "*pen/human-v* *relocate/human-v* *relocate/cloned-v*": 10_000.0
        "*/human-v* */expert-v*": 30_000.0
        else: 1_000.0
  preset=paper recipe=rebrac:
    preset.published: *published
    task.reward.span: null
    algo.critic.learning_rate: 3.0e-4
    algo.actor_penalty:
      by task.dataset:
        "*pen/expert-v* *door/cloned-v* *hammer/human-v* *hammer/expert-v*": 0.01
        "*pen/cloned-v* *door/expert-v* *relocate/expert-v*": 0.05
        else: 0.1
    algo.critic_penalty:
      by task.dataset:
        "*/expert-v* *relocate/human-v* *relocate/cloned-v*": 0.01
        "*door/human-v* *door/cloned-v*": 0.1
        else: 0.5
