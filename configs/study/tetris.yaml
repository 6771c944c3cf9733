_target_: o2o.studies.tetris.Tetris
trials: 30
episodes: 100
offline_episodes: 200
horizon: 40
basis_episodes: 5000  # of uniform play, whose top singular vectors are the features
dimension: 60
offline_directions: 5  # the offline partition; the other directions are the online one
pooled_dimensions: [60, 120, 400]  # of the greedy fit that is run beside LSVI-UCB
ridge: 0.01
radius: 0.25  # the bonus is radius × the feature's norm under the inverse covariance, in rows
