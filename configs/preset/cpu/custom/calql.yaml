# @package _global_
algo.critic.members: 3
# A critic that has seen no failure is surer of itself than it should be.
algo.offline.imitation.weight: 100.0
