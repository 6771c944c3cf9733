# The arguments that every agent built on SAC takes.
gamma: ${algo.gamma}
batch_size: ${algo.batch_size}
critic_updates: ${algo.critic_updates}
sampled_actions: ${algo.sampled_actions}
standardize_observations: ${algo.standardize_observations}
critic: ${algo.critic}
actor: ${algo.actor}
entropy: ${algo.entropy}
