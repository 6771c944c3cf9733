# @package _global_
task.reward.span: null
algo: {actor_penalty: 0.01, critic_penalty: 0.01, critic.learning_rate: 3.0e-4}
