# @package _global_
# FQL and ReBRAC follow the dense tasks: of fine-tuning on the cloned data, and else of pretraining.
preset.published:
  by algo.name:
    fql rebrac:
      by task.dataset: {"*d4rl/*/human-v* *d4rl/*/cloned-v* *d4rl/*/expert-v*": true, else: false}
    else: false
task.reward.span: null
