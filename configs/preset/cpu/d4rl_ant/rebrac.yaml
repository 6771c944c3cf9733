# @package _global_
algo: {actor_penalty: 0.02, critic_penalty: 0.0, anchor_weight: 0.04}
algo.online: {actor.learning_rate: 3.0e-4, critic.learning_rate: 5.0e-4}
