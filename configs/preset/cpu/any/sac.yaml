# @package _global_
online.warmup_steps: 500
