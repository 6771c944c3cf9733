checkpoint: latest  # or pretrained, or any other that the run keeps, such as online-2000
seed: null  # null: the run's own, which repeats its score
eval:
  episodes: null  # null: as many as the run used
task:
  env_id: null  # module:Env-v0, to register your own, or to score a run that had no simulator
  score: null  # success, final_success, return or normalized_return; null: the run's own
  reference_returns: null  # [random,expert], for a normalised return; null: the run's own
agent: null  # module.Class, for an actor of your own that its checkpoint can't describe
workers: null  # processes; null: one per core
video: null  # an .mp4 or .gif file, to film the first episodes
video_episodes: 3
