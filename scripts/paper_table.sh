#!/usr/bin/env bash
# Li and Zhang's table on Minari's AntMaze data: three mazes, four methods, four seeds. It wants a GPU.
# Arguments are passed on as overrides, such as hydra/launcher=submitit_slurm, or task.single_goal=true
# for the tasks as the papers pose them. Run it again to resume.
set -euo pipefail
sweep=${SWEEP_DIR:-sweeps/paper-table}

o2o train --multirun run_dir="$sweep" preset=paper \
    algo=calql,cql,iql,o2o task=antmaze-umaze,antmaze-medium-play,antmaze-large-play seed=0,1,2,3 "$@"
o2o report "$sweep"
