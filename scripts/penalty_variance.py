"""The variance that each of the penalty's savings adds to the critic's gradient, on a trained critic."""

import argparse
from dataclasses import replace

import torch

from o2o.agents.cql import CQL
from o2o.data.load import load_dataset
from o2o.settings.compose import compose
from o2o.settings.request import Request
from o2o.training.experiment import Experiment
from o2o.training.learner import Learner
from o2o.training.trainer import Trainer

# At this Polyak rate 2,000 updates make as many backups as 40,000 at the published one.
TRAINING = ("task=antmaze-umaze", "task.dataset=generated", "offline.steps=2000", "algo.critic.polyak=0.1")
ESTIMATORS = [("full", 1), *(("sampled", stride) for stride in (1, 2, 4, 8))]


def gradients(learner: Learner, count: int) -> torch.Tensor:
    """Of the critic's loss, as [minibatches, parameters]."""
    agent, found = learner.agent, []
    for _ in range(count):
        loss, _ = agent.critic_loss(agent.as_seen(learner.dataset_windows(agent.batch_size, 1)))
        parts = torch.autograd.grad(loss, list(agent.critic.parameters()))
        found.append(torch.cat([part.flatten() for part in parts]))
    return torch.stack(found)


def table(learner: Learner, count: int) -> str:
    agent = learner.agent
    assert isinstance(agent, CQL)
    variances = {}
    for backward, stride in ESTIMATORS:
        agent.penalty = replace(agent.penalty, backward=backward, stride=stride)  # type: ignore[arg-type]
        variances[backward, stride] = gradients(learner, count).var(0).sum().item()
    published = variances[ESTIMATORS[0]]
    lines = [f"| {how} | {stride} | {each / published:.2f} |" for (how, stride), each in variances.items()]
    return "\n".join(["| backward | stride | variance |", "|---|---:|---:|", *lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for the pretraining")
    parser.add_argument("--minibatches", type=int, default=48, help="for each estimator")
    options = parser.parse_args()
    experiment = Experiment.of(compose(Request.from_python("train", [*TRAINING, *options.overrides])))
    dataset = load_dataset(experiment.settings.task, experiment.workers)
    learner = Trainer(experiment, dataset).offline_learner()
    for _ in range(experiment.settings.offline.steps):
        learner.step()
    learner.take_averages()
    learner.step()
    print(", ".join(f"{name} {value:.3g}" for name, value in learner.take_averages().items()), end="\n\n")
    print(table(learner, options.minibatches))


if __name__ == "__main__":
    main()
