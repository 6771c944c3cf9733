#!/usr/bin/env bash
# The AntMaze table in docs/results.md: D4RL's tasks on generated data, with one run on each core.
# Arguments are passed on as overrides. Run it again to resume.
set -euo pipefail
sweep=${SWEEP_DIR:-sweeps/d4rl}
seeds=seed=${SEEDS:-0,1,2}
trust_seeds=seed=${SEEDS:-0,1,2,3,4,5,6,7,8,9}

train() {
    o2o train --multirun run_dir="$sweep" hydra/launcher=joblib preset=cpu task.dataset=generated compile=true "$@"
}
medium=task=antmaze-medium-play-v2
others=antmaze-umaze-v2,antmaze-large-play-v2

train task="$others" algo=o2o,calql "$seeds" "$@"
train "$medium" algo=o2o,calql "$trust_seeds" "$@"
# With nothing trusted there is no trusted anchor, so it gets the fixed one that Cal-QL has.
train "$medium" algo=o2o algo.beta=0 algo.anchor_weight=20 "$trust_seeds" "$@"
train "$medium" algo=cql,iql,rebrac,disc_golf "$seeds" "$@"
# Cloning's actor never reads the critic, so that can be tiny.
train "$medium,$others" algo=bc 'algo.critic.hidden=[8]' "$seeds" "$@"
o2o report "$sweep"
python "$(dirname "$0")/d4rl_summary.py" "$sweep"
