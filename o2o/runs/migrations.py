"""The formats of a checkpoint."""

import math

import torch

from o2o.common.formats import Format, Stored


def _1_to_2(checkpoint: Stored) -> None:
    checkpoint["task"]["actuators"] = 1.0
    checkpoint["architecture"]["actor.type"] = "SquashedActor"


def _2_to_3(checkpoint: Stored) -> None:
    """Version 2 had one environment, and its rows didn't know their episodes."""
    checkpoint["policy"] = {"actor": checkpoint["architecture"]["actor.type"]}
    state = checkpoint["phase_state"]
    state["global_generator"] = torch.Generator().manual_seed(0).get_state()
    if checkpoint["phase"] == "offline":
        return
    number, length, raw_return, success = state.pop("episode")
    state["episodes"] = [{"number": number, "length": length, "raw_return": raw_return, "success": success}]
    state["actions"] = torch.zeros(1, len(checkpoint["task"]["action"]["low"]))

    rows = state["online_rows"]
    size = sum(map(math.prod, checkpoint["task"]["observation"]["parts"].values()))
    observations, reached, terminals = rows[:, :size], rows[:, -4 - size : -4], rows[:, -3]
    starts = torch.zeros(len(rows), dtype=torch.bool)
    starts[1:] = (observations[1:] != reached[:-1]).any(1) | (terminals[:-1] > 0)
    state["online_episodes"] = starts.cumsum(0).int()
    state["online_episodes"][len(rows) - length :] = number


def _3_to_4(checkpoint: Stored) -> None:
    """Version 3 didn't count updates, and gave pretraining an anchor too, whose term was always 0."""
    checkpoint["phase_state"]["updates"] = 0
    if checkpoint["phase"] == "offline":
        checkpoint["agent"] = {
            name: x for name, x in checkpoint["agent"].items() if not name.startswith("anchor.")
        }
        checkpoint["phase_state"]["metric_totals"].pop("actor/anchor_error", None)


CHECKPOINT = Format(_1_to_2, _2_to_3, _3_to_4)
