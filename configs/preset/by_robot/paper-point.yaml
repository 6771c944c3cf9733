# @package _global_
# The gap contains the volume of the action space, so the ant's target doesn't carry over.
algo:
  penalty:
    target_gap: null
