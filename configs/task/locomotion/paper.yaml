# @package _global_
preset.published:
  by algo.name:
    cql iql rebrac rlpd wsrl:  # on D4RL's own files; Minari's data is new
      by task.dataset: {"*_medium-v2.hdf5 *_expert-v2.hdf5 *_medium_replay-v2.hdf5": true, else: false}
    else: false
task.reward.span: null
