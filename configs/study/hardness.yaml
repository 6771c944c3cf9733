_target_: o2o.studies.hardness.Hardness
trials: 30
episodes: 20_000
horizon: 3
dimension: 3  # at most 12; there are 2^(dimension − 1) actions
gamma: 1.0  # how much the actions matter, at most 3 × horizon; the close reference is Q* at 0
ridge: 0.01
radius: 2.0  # the bonus is radius × the feature's norm under the inverse covariance
betas: [0.1, 0.5]  # the exact reference, as a control, takes the largest
