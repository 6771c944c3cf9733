# @package _global_
algo: {actor_penalty: 0.2, exploration_noise: 0.1}
