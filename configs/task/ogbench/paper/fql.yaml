# @package _global_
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
