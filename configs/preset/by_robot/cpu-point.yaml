# @package _global_
# Without it the policy drives into corners and stays there, on mazes larger than the U.
algo:
  actor:
    cloning_weight: 30.0
