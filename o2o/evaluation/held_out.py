"""How well an agent fits episodes that it never trains on. That stands in for a score, and is none."""

import torch
from torch import Tensor

from o2o.agents.base import Agent
from o2o.nets.modes import eval_copy, in_eval_mode
from o2o.replay import Replay

MOST_ROWS = 10_000


def _root_mean_square(differences: Tensor) -> float:
    return differences.square().mean().sqrt().item()


@torch.no_grad()
def held_out_errors(agent: Agent, replay: Replay) -> dict[str, float]:
    """The policy's action against the recorded one, and the ensemble's value against its one-step backup.

    Actions run from −1 to 1, and rewards are in the agent's unit. Training is left as it was.
    """
    rows = torch.arange(0, replay.size, -(-replay.size // MOST_ROWS), device=replay.device)
    raw, recorded = agent.gather(replay, rows), replay.gather(rows, agent.gamma).action
    with torch.random.fork_rng(devices=[]), in_eval_mode(agent):
        torch.default_generator.manual_seed(0)  # for a policy that draws noise
        actions = eval_copy(agent.whole_policy())(raw.observation.cpu()).flatten(1)
        next_actions = eval_copy(agent.policy())(raw.next_observation.cpu()).to(agent.device)
        batch = agent.as_seen(raw)
        value = agent.critic.values(batch.observation, batch.action).mean(0)
        next_value = agent.target_critic.values(batch.next_observation, next_actions).mean(0)
    return {
        "held_out/action_error": _root_mean_square(actions[:, : recorded.shape[1]] - recorded.cpu()),
        "held_out/td_error": _root_mean_square(value - batch.reward - batch.discount * next_value),
    }
