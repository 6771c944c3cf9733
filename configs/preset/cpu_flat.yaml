# @package _global_
# preset=cpu, but the ant's actor drives the joints itself. It learns only where cloning does.
defaults:
  - cpu
  - _self_
  - optional cpu_flat/${robot}
  - optional cpu_flat/${robot}/${recipe}

preset:
  name: cpu_flat
