# @package _global_
online:
  warmup_steps: 5_000

algo:
  critic_updates: 4  # online
  backup:
    members: 2
  critic:
    members: 10
    layer_norm: true

when:
  preset=paper robot=d4rl_ant:
    online.steps: 500_000
    algo.critic.hidden: [256, 256, 256, 256]
    algo.actor: {hidden: [256, 256], layer_norm: true}
    algo.penalty.members: 2
  preset=paper robot=custom:
    online.steps: 500_000
    algo.actor.layer_norm: true
    algo.penalty.members: 2
    algo.online.sampled_actions: 1
