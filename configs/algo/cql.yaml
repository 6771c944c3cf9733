# @package _global_
algo:
  name: cql
  offline:
    _target_: o2o.agents.cql.CQL
  online:
    _target_: o2o.agents.cql.CQL

when:
  preset=paper robot=any_ant:
    algo.critic.precision: auto
