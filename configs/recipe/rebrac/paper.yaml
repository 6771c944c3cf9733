# @package _global_
algo: {actor_every: 2, initialization: uniform, critic.layer_norm: after_relu}
algo.online.penalty_halving_updates: 500_000
