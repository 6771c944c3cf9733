# @package _global_
algo.beta: 50.0
