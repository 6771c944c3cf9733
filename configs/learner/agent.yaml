# The arguments that every agent takes.
gamma: ${algo.gamma}
batch_size: ${algo.batch_size}
critic_updates: ${algo.critic_updates}
standardize_observations: ${algo.standardize_observations}
critic:
  _target_: o2o.agents.settings.CriticSettings
  members: ${algo.critic.members}
  hidden: ${algo.critic.hidden}
  layer_norm: ${algo.critic.layer_norm}
  precision: ${algo.critic.precision}
  output_scale: ${algo.critic.output_scale}
  learning_rate: ${algo.critic.learning_rate}
  polyak: ${algo.critic.polyak}
actor:
  _target_: o2o.agents.settings.ActorSettings
  hidden: ${algo.actor.hidden}
  learning_rate: ${algo.actor.learning_rate}
  cloning_weight: ${algo.actor.cloning_weight}
