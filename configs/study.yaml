defaults:
  - _self_
  - study: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0  # draws the problem and every trial; the default radii were chosen on seed 100
run_dir: null  # null: a new folder under runs/, or sweeps/ for the jobs of a multirun
study: {}

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${o2o.sweep_folder:${run_dir}}
    subdir: ${o2o.job_folder:${hydra.overrides.task},${hydra.job.config.override_dirname.exclude_keys}}
  help:
    template: |
      ${hydra.help.header}

      Choose one with study=NAME, and override any setting as key=value. Add -m to sweep over key=a,b,c.

        separable     O2O-LSVI against LSVI-UCB, as the reference's rho and beta vary
        misspecified  the same as tau varies, and with a reference learned offline
        hardness      the lower bound's instance, where the reference is merely close
        golf          DISC-GOLF against GOLF, on a tabular and a block MDP
        forest        hybrid UCBVI against online only
        tetris        hybrid LSVI-UCB against online only, and a greedy fit with more features

      To list a study's settings: o2o study study=NAME --cfg job
