# @package _global_
defaults:
  - /learner/cql@algo.offline
  - /learner/cql@algo.online

algo:
  name: cql
  offline:
    _target_: o2o.agents.cql.CQL
  online:
    _target_: o2o.agents.cql.CQL
