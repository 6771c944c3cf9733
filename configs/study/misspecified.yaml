defaults:
  - shared/random_linear@_here_
  - _self_

_target_: o2o.studies.misspecified.Misspecified
# Each runs with random errors, and with errors against the optimal actions.
taus: [0.05, 0.15, 0.4]  # 0 is always run; the theory needs at most beta / 2
# The learned reference is fitted to uniform play over some of the actions.
offline_episodes: 1000
offline_actions: 4
