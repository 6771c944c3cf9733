# @package _global_
offline.steps: 250_000
online.steps: 1_500_000
algo: {expectile: 0.7, inverse_temperature: 0.5}
