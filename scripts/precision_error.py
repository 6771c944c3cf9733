"""How far bfloat16 moves a trained agent's gradients, against how far another minibatch does."""

import argparse
import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from o2o.agents.base import Agent
from o2o.data.load import load_dataset
from o2o.nested import merged
from o2o.nets.kernels import processor
from o2o.replay import Batch
from o2o.runs.checkpoints import Checkpoints
from o2o.settings.compose import compose_from_python
from o2o.training.experiment import Experiment
from o2o.training.trainer import Trainer

aten = torch.ops.aten
PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.baddbmm.default)


class EmulatedBfloat16(TorchDispatchMode):
    """As the hardware does it: sums in float32, rounded once. PyTorch's own fallback is far slower."""

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operation in PRODUCTS and args[0].dtype == torch.bfloat16:
            return operation(*(each.float() for each in args), **kwargs or {}).bfloat16()
        return operation(*args, **kwargs or {})


def gradients(agent: Agent, batches: list[Batch]) -> dict[str, Tensor]:
    """[minibatches, parameters] for each of the two losses. Every call has the same noise."""
    agent.generator.manual_seed(0)
    found = {}
    for name, loss in (("critic", agent.critic_loss), ("actor", agent.actor_loss)):
        parameters = list(getattr(agent, name).parameters())
        parts = (torch.autograd.grad(loss(agent.as_seen(batch))[0], parameters) for batch in batches)
        found[name] = torch.stack([torch.cat([part.flatten() for part in each]) for each in parts])
    return found


def errors(run_dir: Path, phase: str, minibatches: int, overrides: list[str]) -> dict[str, float]:
    """The mean squared error of each gradient, as a share of its variance over minibatches."""
    stored = ["--config-path", str(run_dir.absolute()), "--config-name", "config", *overrides]
    experiment = Experiment.of(compose_from_python("train", stored))
    trainer, saved = (
        Trainer(experiment, load_dataset(experiment.settings.task)),
        Checkpoints(run_dir).newest(),
    )
    assert saved, f"{run_dir} has no checkpoint"
    spec, found = getattr(experiment, phase), []
    shape = (minibatches, spec.arguments["batch_size"])
    rows = torch.randint(trainer.replay.dataset_size, shape, generator=torch.Generator().manual_seed(0))
    for precision in ("float32", "bfloat16"):
        arguments = merged(spec.arguments, {"critic": {"precision": precision}})
        agent = replace(spec, arguments=arguments).build(trainer.problem, torch.device("cpu"), seed=0)
        agent.load_state_dict(saved.agent) if phase == saved.phase else agent.take_over(saved.agent)
        batches = [trainer.replay.gather(each, agent.gamma, next_action=True) for each in rows]
        with contextlib.nullcontext() if processor().has_bfloat16 else EmulatedBfloat16():
            found.append(gradients(agent, batches))
    exact, rounded = found
    return {
        name: ((rounded[name] - exact[name]).square().sum(1).mean() / exact[name].var(0).sum()).item()
        for name in exact
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run_dir", type=Path, help="a run on the CPU, whose newest checkpoint is taken")
    parser.add_argument("overrides", nargs="*", help="settings, as key=value")
    parser.add_argument("--phase", choices=["offline", "online"], default="offline", help="whose agent")
    parser.add_argument("--minibatches", type=int, default=24)
    options = parser.parse_args()
    shares = errors(options.run_dir, options.phase, options.minibatches, options.overrides)
    print(", ".join(f"{name} {share:.2%}" for name, share in shares.items()))


if __name__ == "__main__":
    main()
