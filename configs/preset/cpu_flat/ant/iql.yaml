# @package _global_
# At the published values the actor never learns the gait from this small critic.
algo.expectile: 0.7
algo.inverse_temperature: 0.3
