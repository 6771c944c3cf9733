# @package _global_
eval: {every: 100_000, episodes: 50}
algo.critic: {hidden: [512, 512, 512, 512], layer_norm: true}
algo.actor: {hidden: [512, 512, 512, 512], learning_rate: 3.0e-4}
algo.gamma:
  by task.dataset task.env_id: {"*antmaze-giant-* *humanoidmaze-* *antsoccer-*": 0.995, else: 0.99}
