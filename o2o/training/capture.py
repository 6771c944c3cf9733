"""Records an update once as a CUDA graph, and replays it with a single launch."""

import torch
from torch import Tensor

from o2o.agents.base import Agent
from o2o.errors import O2OError
from o2o.training.compiling import Update
from o2o.training.tracing import undone

WARM_UP_UPDATES = 3  # lets libraries allocate their workspaces


def captured(update: Update, agent: Agent) -> Update:
    """`update` must read its inputs from fixed tensors, and change nothing but the agent."""
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    with undone(agent):
        side.wait_stream(main)
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_UPDATES):
                update()
        main.wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(agent.generator)  # so that each replay draws fresh noise
    try:
        with torch.cuda.graph(graph, stream=side):
            outputs = update()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # the same update has just run without a graph
        cause = str(error.__context__ or error).splitlines()[0]
        raise O2OError(
            f"The update can't be captured as a CUDA graph ({cause}). Does it read a tensor on the host? "
            "cuda_graph=false runs it without one."
        ) from error

    # The graph holds addresses alone, so the default keeps a compiled update's inputs alive.
    def replay(_: Update = update) -> list[Tensor]:
        graph.replay()
        return outputs

    return replay
