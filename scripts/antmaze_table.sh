#!/usr/bin/env bash
# The tables in docs/gait.md, on generated data, with one run on each core.
# Arguments are passed on as overrides. Run it again to resume.
set -euo pipefail
sweep=${SWEEP_DIR:-sweeps/antmaze}
seeds=${SEEDS:-0,1,2}
episodes=${EPISODES:-100}

train() {
    o2o train --multirun run_dir="$sweep" hydra/launcher=joblib preset=cpu task.dataset=generated \
        eval.episodes="$episodes" "$@"
}
single=(task.single_goal=true task=antmaze-medium-play,antmaze-large-play seed="$seeds")

train algo=o2o,calql,cql,iql,fql,rebrac "${single[@]}" "$@"
# With equal weights on all rows, IQL's actor only clones.
train algo=iql algo.name=cloning algo.inverse_temperature=0 "${single[@]}" "$@" online.steps=0
train task=antmaze-umaze,antmaze-umaze-diverse,antmaze-medium-play,antmaze-medium-diverse,antmaze-large-play,antmaze-large-diverse \
    seed="${seeds%%,*}" "$@"
o2o report "$sweep"
python "$(dirname "$0")/controller_success.py" --episodes "$episodes"
