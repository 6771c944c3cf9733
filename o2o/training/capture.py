"""Records an update once as a CUDA graph, and replays it with a single launch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from o2o.errors import O2OError

WARM_UP_UPDATES = 3  # lets libraries allocate their workspaces, and compiled losses compile


@contextmanager
def undone(state: Sequence[Tensor], generator: torch.Generator) -> Iterator[None]:
    """Whatever happens inside leaves no trace in `state` or `generator`, and no tensor moves."""
    saved, generator_state = [tensor.clone() for tensor in state], generator.get_state()
    yield
    for tensor, original in zip(state, saved, strict=True):
        tensor.copy_(original)
    generator.set_state(generator_state)


def capture(
    update: Callable[[], None], state: Sequence[Tensor], generator: torch.Generator
) -> Callable[[], None]:
    """`update` must read its inputs from fixed tensors and change nothing but `state` and `generator`."""
    main, side = torch.cuda.current_stream(), torch.cuda.Stream()
    with undone(state, generator):  # the warm-up makes real updates
        side.wait_stream(main)
        with torch.cuda.stream(side):
            for _ in range(WARM_UP_UPDATES):
                update()
        main.wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(generator)  # so that each replay draws fresh noise
    try:
        with torch.cuda.graph(graph, stream=side):
            update()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # the same update has just run eagerly
        cause = str(error.__context__ or error).splitlines()[0]
        raise O2OError(
            f"The update can't be captured as a CUDA graph ({cause}). Does it read a tensor on the host? "
            "cuda_graph=false runs it without one."
        ) from error
    return graph.replay
