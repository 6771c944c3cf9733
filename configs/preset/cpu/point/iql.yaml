# @package _global_
# A high expectile follows the small critic's noise, and the actor needs a faster rate for its few steps.
algo.expectile: 0.7
algo.actor.learning_rate: 3.0e-3
