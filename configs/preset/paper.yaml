# @package _global_
# The published settings are the values in train.yaml, robot/ and recipe/, and a family's in its task/ file.
preset.published:  # a family's file has its own
  by task.name:
    antmaze-umaze-v2 antmaze-medium-play-v2 antmaze-large-play-v2:
      by algo.name: {o2o calql cql iql fql rebrac rlpd wsrl: true, else: false}
    antmaze-umaze-diverse-v2 antmaze-medium-diverse-v2 antmaze-large-diverse-v2:
      by algo.name: {calql cql iql fql rebrac rlpd wsrl: true, else: false}
    else: false
