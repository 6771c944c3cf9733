# @package _global_
algo.backup: {members: 1, entropy: false}
