"""The variance that each saving adds to the critic's gradient, on a trained critic."""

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
# The backward, and the strides of the penalty and of the backup.
ESTIMATORS = [("full", 1, 1), ("sampled", 1, 1), ("sampled", 1, 4), ("sampled", 4, 1), ("sampled", 4, 4)]


def gradients(learner: Learner, count: int) -> torch.Tensor:
    """Of the critic's loss, as [minibatches, parameters]. Every call has the same minibatches."""
    agent, replay, found = learner.agent, learner.replay, []
    agent.generator.manual_seed(0)
    shape, generator = (count, agent.batch_size), torch.Generator().manual_seed(0)
    for indices in torch.randint(replay.dataset_size, shape, generator=generator).to(replay.device):
        loss, _ = agent.critic_loss(agent.as_seen(replay.gather(indices, agent.gamma)))
        parts = torch.autograd.grad(loss, list(agent.critic.parameters()))
        found.append(torch.cat([part.flatten() for part in parts]))
    return torch.stack(found)


def table(learner: Learner, count: int) -> str:
    agent = learner.agent
    assert isinstance(agent, CQL)
    variances = []
    for backward, of_penalty, of_backup in ESTIMATORS:
        agent.penalty = replace(agent.penalty, backward=backward, stride=of_penalty)  # type: ignore[arg-type]
        agent.backup = replace(agent.backup, stride=of_backup)
        variances.append(gradients(learner, count).var(0).sum().item())
    lines = [
        f"| {' | '.join(map(str, estimator))} | {variance / variances[0]:.2f} |"
        for estimator, variance in zip(ESTIMATORS, variances, strict=True)
    ]
    heading = "| backward | penalty's stride | backup's stride | variance |"
    return "\n".join([heading, "|---|---:|---:|---:|", *lines])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for the pretraining")
    parser.add_argument("--minibatches", type=int, default=64, help="for each estimator")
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
