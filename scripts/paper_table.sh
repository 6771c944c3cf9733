#!/usr/bin/env bash
# Li and Zhang's table on D4RL's AntMaze v2: three mazes, four seeds, their four methods and β = 0. It wants a GPU.
# Arguments are passed on as overrides, such as hydra/launcher=submitit_slurm. Run it again to resume.
set -euo pipefail
sweep=${SWEEP_DIR:-sweeps/paper-table}

train() {
    o2o train --multirun run_dir="$sweep" preset=paper \
        task=antmaze-umaze-v2,antmaze-medium-play-v2,antmaze-large-play-v2 seed=0,1,2,3 "$@"
}

train algo=calql,cql,iql,o2o "$@"
# It takes o2o's pretraining, which it finds in the sweep's folder.
train algo=o2o algo.beta=0 "$@"
o2o report "$sweep"
