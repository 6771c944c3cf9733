_target_: o2o.studies.forest.Forest
trials: 30
episodes: 200
offline_episodes: 100  # the offline partition is the pairs with at least an even share of their visits
horizon: 20
opposite_share: 0.6  # how often the adversarial policy does the opposite of optimal; else it is uniform
radius: 2.0  # the bonus is radius / sqrt(visits), with rewards in [0, 1]
pool_stages: false  # true: one model for all stages, as in the authors' code; the gaps in visits then shrink
