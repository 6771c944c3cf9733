_target_: o2o.studies.golf.Golf
trials: 30
episodes: 400
offline_episodes: 200  # good data is optimal in both live states, partial in one, and adversarial in neither
horizon: 4
actions: 4
slip: 0.2  # the chance that a key fails, and that another action survives
observations: 3  # for each of the block MDP's three latent states
radius: 8.0  # the paper's beta: how far a squared loss may exceed the least
enumeration_limit: 50_000_000  # numbers in one table, at 8 bytes each
