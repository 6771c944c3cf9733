"""Cal-QL's update as it is usually written: a loop over separate critics, and the full backward."""

import copy
import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn

from scripts.timing.sizes import ACTION_SIZE, OBSERVATION_SIZE, PAPER


def _network(*sizes: int) -> nn.Sequential:
    layers = [module for shape in pairwise(sizes) for module in (nn.Linear(*shape), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def _step(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def build(device: torch.device) -> Callable[[], None]:
    rows, count, penalty = PAPER["batch_size"], PAPER["sampled_actions"], PAPER["penalty"]
    actor = _network(OBSERVATION_SIZE, *PAPER["actor"]["hidden"], 2 * ACTION_SIZE).to(device)
    sizes = (OBSERVATION_SIZE + ACTION_SIZE, *PAPER["critic"]["hidden"], 1)
    critics = nn.ModuleList(_network(*sizes) for _ in range(PAPER["critic"]["members"])).to(device)
    targets = copy.deepcopy(critics)
    log_alpha, log_dual = (torch.zeros((), device=device, requires_grad=True) for _ in range(2))
    actor_optimizer = torch.optim.Adam([*actor.parameters(), log_alpha], PAPER["actor"]["learning_rate"])
    critic_optimizer = torch.optim.Adam([*critics.parameters(), log_dual], PAPER["critic"]["learning_rate"])

    def sample(observation: Tensor, count: int) -> tuple[Tensor, Tensor]:
        mean, log_std = actor(observation).chunk(2, -1)
        normal = torch.distributions.Normal(mean, log_std.clamp(-20, 2).exp())
        unsquashed = normal.rsample((count,))
        action = unsquashed.tanh()
        return action, (normal.log_prob(unsquashed) - (1 - action.square() + 1e-6).log()).sum(-1)

    def values(members: nn.ModuleList, observation: Tensor, actions: Tensor) -> Tensor:
        inputs = torch.cat([observation.expand(len(actions), -1, -1), actions], -1)
        return torch.stack([member(inputs).squeeze(-1) for member in members])

    def update() -> None:
        observation, following = torch.randn(2, rows, OBSERVATION_SIZE, device=device)
        uniform = torch.empty(count + 1, rows, ACTION_SIZE, device=device).uniform_(-1, 1)
        floor = torch.empty(rows, device=device).uniform_(-500, 0)
        with torch.no_grad():
            here, here_density = sample(observation, count)
            there, there_density = sample(following, count)
            target = -5 + PAPER["gamma"] * values(targets, following, there).amin(0).amax(0)
        q = values(critics, observation, uniform[:1])[:, 0]
        logits = [
            values(critics, observation, uniform[1:]) + ACTION_SIZE * math.log(2),
            values(critics, observation, here).maximum(floor) - here_density,
            values(critics, observation, there).maximum(floor) - there_density,
        ]
        gaps = (torch.cat(logits, 1).logsumexp(1) - q).clamp_min(penalty["lowest_gap"]).mean(1)
        excess, dual = penalty["weight"] * (gaps - penalty["target_gap"]).sum(), log_dual.exp()
        _step(
            critic_optimizer,
            (q - target).square().mean(1).sum() + dual.detach() * excess - dual * excess.detach(),
        )

        action, log_density = sample(observation, 1)
        actor_loss = (
            log_alpha.detach().exp() * log_density - values(critics, observation, action).amin(0)
        ).mean()
        _step(actor_optimizer, actor_loss - log_alpha * (log_density.detach().mean() - ACTION_SIZE))
        with torch.no_grad():
            for slow, fast in zip(targets.parameters(), critics.parameters(), strict=True):
                slow.lerp_(fast, PAPER["critic"]["polyak"])

    return update
