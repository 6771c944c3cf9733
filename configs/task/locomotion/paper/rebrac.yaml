# @package _global_
algo: {batch_size: 1024, critic.learning_rate: 1.0e-3, actor.learning_rate: 1.0e-3}
algo.actor_penalty:
  by task.dataset:
    "*halfcheetah?medium-v*": 0.001
    "*walker2d?medium-v* *hopper*medium_replay-v* *walker2d*medium_replay-v*": 0.05
    "*hopper*expert-v*": 0.1
    else: 0.01
algo.critic_penalty:
  by task.dataset:
    "*halfcheetah*medium_replay-v*": 0.001
    "*walker2d?medium-v* *hopper?expert-v* *halfcheetah?medium_expert-v*": 0.1
    "*walker2d?expert-v* *hopper*medium_replay-v*": 0.5
    else: 0.01
