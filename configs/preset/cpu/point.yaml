# @package _global_
algo.actor.cloning_weight: 30.0  # without it the policy drives into corners, on mazes larger than the U

# News must cross a 130-step route within a few thousand updates.
when:
  algo=calql: &quick  # and o2o, which includes it
    replay.n_step: 10
    algo.critic: {learning_rate: 3.0e-3, polyak: 0.05}
    algo.actor.learning_rate: 3.0e-3
  algo=cql: *quick
  algo=wsrl: *quick
  algo=fql: &quick_online  # in fine-tuning alone, as the trust study tuned it. IQL does better without
    replay.n_step: 10
    algo.online.critic: {learning_rate: 3.0e-3, polyak: 0.05}
    algo.online.actor.learning_rate: 3.0e-3
  algo=rebrac: *quick_online
