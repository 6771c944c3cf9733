# @package _global_
preset.published:
  by algo.name:
    calql cql wsrl:
      by task.dataset: {"*d4rl/kitchen/*": true, else: false}
    else: false
task.reward.span: null
