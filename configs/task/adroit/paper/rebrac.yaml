# @package _global_
defaults:
  - dense_tasks

algo.critic.learning_rate: 3.0e-4
algo.actor_penalty:
  by task.dataset:
    "*pen/expert-v* *door/cloned-v* *hammer/human-v* *hammer/expert-v*": 0.01
    "*pen/cloned-v* *door/expert-v* *relocate/expert-v*": 0.05
    else: 0.1
algo.critic_penalty:
  by task.dataset:
    "*/expert-v* *relocate/human-v* *relocate/cloned-v*": 0.01
    "*door/human-v* *door/cloned-v*": 0.1
    else: 0.5
