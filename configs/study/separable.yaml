defaults:
  - shared/random_linear@_here_
  - _self_

_target_: o2o.studies.separable.Separable
rhos: [0, 0.1, 0.3, 1]  # each at beta
betas: [0.25, 0.5, 1, 2]  # each at rho
