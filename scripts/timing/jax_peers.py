"""The authors' JAX updates, called from the user's own clones of their repositories.

Each batch is made once, and updates are queued without waiting, so neither costs them anything here.
"""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock, patch

import flax
import gym
import jax
import optax

from scripts.timing.sizes import ACTION_SIZE, OBSERVATION_SIZE, PAPER, RLPD_UPDATES

Update = Callable[[], Any]
ROWS = PAPER["batch_size"]


def _batch(rows: int = ROWS) -> dict[str, Any]:
    def uniform(seed: int, *shape: int) -> Any:
        return jax.random.uniform(jax.random.PRNGKey(seed), (rows, *shape), minval=-1)

    return {
        "observations": uniform(0, OBSERVATION_SIZE),
        "actions": uniform(1, ACTION_SIZE),
        "rewards": uniform(2),
        "masks": jax.numpy.ones(rows),
        "next_observations": uniform(3, OBSERVATION_SIZE),
    }


def _chained(agent: Any, *arguments: Any) -> Update:
    """For an agent whose `update` returns the next one."""

    def update() -> Any:
        nonlocal agent
        agent, metrics = agent.update(*arguments)
        return agent, metrics

    return update


def iql() -> Update:
    with patch("jax.jit"):  # today's JAX refuses how its acting function is declared, which is not timed
        importlib.import_module("policy")
    vars(jax)["tree_multimap"] = jax.tree.map  # these two are as they were in its day
    flax.config.update("flax_return_frozendict", True)
    batch = importlib.import_module("common").Batch(**_batch())
    learner = importlib.import_module("learner").Learner(
        0, batch.observations, batch.actions, max_steps=10**6
    )
    return partial(learner.update, batch)


def fql() -> Update:
    module, batch = importlib.import_module("agents.fql"), _batch()
    return _chained(
        module.FQLAgent.create(0, batch["observations"], batch["actions"], module.get_config()), batch
    )


def rlpd() -> Update:
    importlib.import_module("tensorflow_probability.substrates.jax")
    spaces = (gym.spaces.Box(-1, 1, (size,)) for size in (OBSERVATION_SIZE, ACTION_SIZE))
    settings = {"hidden_dims": (256,) * 3, "num_qs": 10, "num_min_qs": 1, "backup_entropy": False}
    agent = importlib.import_module("rlpd.agents").SACLearner.create(
        0, *spaces, critic_layer_norm=True, **settings
    )
    # Its own `update` unrolls all 20 into one program, which takes minutes to compile on a CPU.
    batch, update_critic = _batch(), jax.jit(type(agent).update_critic)

    def update() -> Any:
        nonlocal agent
        for _ in range(RLPD_UPDATES - 1):
            agent, _ = update_critic(agent, batch)
        agent, metrics = agent.update(batch, 1)
        return agent, metrics

    return update


def rebrac() -> Update:
    for name in ("d4rl", "pyrallis", "wandb"):  # which only its command line uses
        sys.modules[name] = MagicMock()
    code, ours = importlib.import_module("algorithms.finetune.rebrac"), _batch()
    states, actions, key = ours["observations"], ours["actions"], jax.random.PRNGKey(0)
    batch = ours | {"states": states, "next_states": ours["next_observations"], "next_actions": actions}
    batch |= {"dones": 1 - ours["masks"], "mc_returns": ours["rewards"]}

    def trained(kind: Any, module: Any, *inputs: Any) -> Any:
        weights = module.init(key, *inputs)
        return kind.create(apply_fn=module.apply, params=weights, target_params=weights, tx=optax.adam(3e-4))

    state = {
        "key": key,
        "actor": trained(code.ActorTrainState, code.DetActor(ACTION_SIZE, layernorm=False), states),
        "critic": trained(code.CriticTrainState, code.EnsembleCritic(num_critics=2), states, actions),
        "metrics": code.Metrics.create(
            ["critic_loss", "q_min", "actor_loss", "bc_mse_policy", "bc_mse_random", "action_mse"]
        ),
    }
    settings = {"gamma": 0.999, "tau": 0.005, "policy_noise": 0.2, "noise_clip": 0.5}
    settings |= {"actor_bc_coef": 0.003, "critic_bc_coef": 0.002, "use_calibration": False}
    turns = cycle([partial(code.update_td3, normalize_q=True), code.update_td3_no_targets])

    def update() -> Any:
        state.update(zip(state, next(turns)(batch=batch, **state, **settings), strict=True))
        return state

    return update


class Queued:
    def __init__(self, update: Update) -> None:
        self._update, self._newest = update, None

    def __call__(self) -> None:
        self._newest = self._update()

    def wait(self) -> None:
        jax.block_until_ready(self._newest)


def build(device: object, algo: str, clone: str) -> Queued:
    sys.path.insert(0, str(Path(clone).resolve()))
    return Queued({"iql": iql, "fql": fql, "rlpd": rlpd, "rebrac": rebrac}[algo]())
