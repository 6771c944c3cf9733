mode: mix
offline_ratio: 0.5
