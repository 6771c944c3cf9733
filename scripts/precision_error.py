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
from o2o.common.nested import merged
from o2o.data.load import load_dataset
from o2o.nets.kernels import processor
from o2o.replay import Batch
from o2o.runs.checkpoints import Checkpoints
from o2o.schema import ReplaySettings
from o2o.settings.compose import compose_from_python
from o2o.training.experiment import Experiment
from o2o.training.learner import Learner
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


def learners(run_dir: Path, phase: str, overrides: list[str]) -> list[Learner]:
    """The run's newest weights in float32 and in bfloat16, with the same minibatches and noise to come."""
    stored = ["--config-path", str(run_dir.absolute()), "--config-name", "config", *overrides]
    experiment = Experiment.of(compose_from_python("train", stored))
    trainer = Trainer(experiment, load_dataset(experiment.settings.task))
    saved, spec, both = Checkpoints(run_dir).newest(), getattr(experiment, phase), []
    assert saved, f"{run_dir} has no checkpoint"
    dataset_only = ReplaySettings(mode="mix", offline_ratio=1.0, n_step=1)
    for precision in ("float32", "bfloat16"):
        arguments = merged(spec.arguments, {"critic": {"precision": precision}})
        agent = replace(spec, arguments=arguments).build(trainer.problem, torch.device("cpu"), seed=0)
        if phase == saved.phase:
            agent.load_state_dict(saved.agent)
        else:
            agent.take_over(saved.agent)
        both.append(Learner(agent=agent, replay=trainer.replay, drawing=dataset_only, seed=0))
    return both


def arithmetic(learner: Learner) -> contextlib.AbstractContextManager:
    is_native = learner.agent.precision == "float32" or processor().has_bfloat16
    return contextlib.nullcontext() if is_native else EmulatedBfloat16()


def errors(both: list[Learner], minibatches: int) -> dict[str, float]:
    """The mean squared error of each gradient, as a share of its variance over minibatches."""
    replay, agent, found = both[0].replay, both[0].agent, []
    shape, generator = (minibatches, agent.batch_size), torch.Generator().manual_seed(0)
    rows = torch.randint(replay.dataset_size, shape, generator=generator)
    batches = [replay.gather(each, agent.gamma, next_action=True) for each in rows]
    for learner in both:
        with arithmetic(learner):
            found.append(gradients(learner.agent, batches))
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
    parser.add_argument("--updates", type=int, help="instead, train on in both types and print their metrics")
    options = parser.parse_args()
    both = learners(options.run_dir, options.phase, options.overrides)
    if not options.updates:
        print(", ".join(f"{name} {share:.2%}" for name, share in errors(both, options.minibatches).items()))
        return
    for learner in both:
        with arithmetic(learner):
            for _ in range(options.updates):
                learner.step()
        means = ", ".join(f"{name} {value:.4g}" for name, value in learner.take_averages().items())
        print(f"{learner.agent.precision}: {means}")


if __name__ == "__main__":
    main()
