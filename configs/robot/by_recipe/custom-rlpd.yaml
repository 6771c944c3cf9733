# @package _global_
# One member and no entropy term is RLPD's choice for sparse mazes alone.
algo:
  backup:
    members: 2
    entropy: true
