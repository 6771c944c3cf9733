# @package _global_
task.reward.span: null
