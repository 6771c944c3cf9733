"""The least memory that a run's networks, batches and replay buffer take."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import torch

from o2o.agents.settings import ActorSettings, CriticSettings
from o2o.common.memory import check_fits
from o2o.errors import O2OError
from o2o.settings.agents import AgentSpec

FLOAT_BYTES = 4
TRAINED_COPIES = 4  # the weights, their gradient, and Adam's two moments
CHECKPOINT_COPIES = 2  # of the online rows: as tensors, and as the file's bytes
SCALARS_PER_ROW = 5


def _weights(inputs: int, hidden: Sequence[int]) -> int:
    return sum((before + 1) * after for before, after in pairwise([inputs, *hidden, 1]))


def check_run_fits(
    agents: Sequence[AgentSpec],
    *,
    on_cpu: bool,
    observation_size: int = 1,
    action_size: int = 1,
    dataset_rows: int = 0,
    online_rows: int = 0,
) -> None:
    """Before the data is known, the sizes are the smallest. A GPU itself refuses what it can't hold."""
    row = 2 * observation_size + action_size + SCALARS_PER_ROW
    replay = row * (on_cpu * (dataset_rows + online_rows) + CHECKPOINT_COPIES * online_rows)
    for arguments in (agent.typed_arguments() for agent in agents):
        critic, actor = arguments.get("critic"), arguments.get("actor")
        networks = per_row = 0
        if isinstance(critic, CriticSettings) and isinstance(
            actor, ActorSettings
        ):  # unless a class sets them
            critics = critic.members * _weights(observation_size + action_size, critic.hidden)
            trained = critics + _weights(observation_size, actor.hidden)
            # The target is one more copy. For a GPU, the weights only pass through here.
            networks = TRAINED_COPIES * trained + critics if on_cpu else trained
            # Activations and their gradients, and the values of the sampled actions.
            per_row = 2 * critic.members * sum(critic.hidden) + sum(actor.hidden)
            per_row += (arguments.get("sampled_actions") or 0) * (critic.members + row // 2)
        per_row += (arguments.get("critic_updates") or 1) * row
        floats = {
            "the networks. Lower algo.critic.members, algo.critic.hidden or algo.actor.hidden": networks,
            "an update. Lower algo.batch_size, algo.critic.members, algo.sampled_actions or "
            "algo.critic_updates": on_cpu * (arguments.get("batch_size") or 0) * per_row,
            "the replay buffer. Lower online.steps, or use less data": replay,
        }
        largest = max(floats, key=floats.__getitem__)
        check_fits("The run", FLOAT_BYTES * sum(floats.values()), f"Most of it is for {largest}.")


@contextmanager
def out_of_memory_in_one_line() -> Iterator[None]:
    """For what the estimate misses."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On the CPU, PyTorch has no class for it.
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "allocate memory" in str(error):
            raise O2OError(f"The run doesn't fit in memory. {error}") from error
        raise
