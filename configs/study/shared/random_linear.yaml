# The problem and the learner that separable and misspecified share.
trials: 30
episodes: 3000
horizon: 4
states: 12
actions: 8
dimension: 6
concentration: 0.3  # of the Dirichlet draws; lower makes pairs differ more
ridge: 0.01
radius: 1.0  # the bonus is radius × the feature's norm under the inverse covariance
# The reference is Q*, with random states off by exactly beta for as long as its rho stays within this one.
beta: 1.0
rho: 0.0
