# The arguments that every agent built on SAC takes.
defaults:
  - agent

sampled_actions: ${algo.sampled_actions}
actor_objective: ${algo.actor_objective}
backup:
  _target_: o2o.agents.settings.BackupSettings
  members: ${algo.backup.members}
  entropy: ${algo.backup.entropy}
entropy:
  _target_: o2o.agents.settings.EntropySettings
  initial_weight: ${algo.entropy.initial_weight}
  target_per_dimension: ${algo.entropy.target_per_dimension}
  learning_rate: ${algo.entropy.learning_rate}
