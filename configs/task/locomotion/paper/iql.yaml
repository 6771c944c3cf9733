# @package _global_
offline.steps: 250_000
algo: {expectile: 0.7, inverse_temperature: 3.0}
