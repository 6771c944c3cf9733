# @package _global_
algo.actor_penalty:
  by task.env_id: {"*-umaze-*": 0.003, "*-medium-*": 0.001, else: 0.002}
algo.critic_penalty:
  by task.env_id:
    "*-umaze-diverse-* *-large-play-*": 0.001
    "*-medium-play-*": 0.0005
    "*-medium-diverse-*": 0.0
    else: 0.002
