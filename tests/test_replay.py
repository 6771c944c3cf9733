import math

import numpy as np
import pytest
import torch

from o2o.replay import Replay, ReplayMode
from tests.support import CPU, make_batch, same


def filled(online_rows=10):
    replay = Replay(dataset=make_batch(30), online_capacity=10, device=CPU)
    for row in range(online_rows):
        replay.add(np.full(3, row), np.zeros(2), np.full(3, row + 1), 1.0, False)
    return replay


def draw(replay, minibatches=200, **mode):
    indices = torch.zeros(minibatches, 20, dtype=torch.long)
    replay.draw(ReplayMode(**mode), indices, torch.Generator().manual_seed(0))
    return indices


def test_rows_come_back_as_they_went_in():
    replay = filled()
    assert same(replay.gather(torch.arange(30))._asdict(), make_batch(30)._asdict())
    online = replay.gather(torch.tensor([33]))
    assert (online.observation[0, 0], online.next_observation[0, 0], online.from_dataset[0]) == (3, 4, 0)
    assert online.return_to_go[0] == -math.inf


@pytest.mark.parametrize(("ratio", "offline_rows"), [(0, 0), (0.25, 5), (0.5, 10), (0.9, 18), (1, 20)])
def test_the_mixing_ratio_holds_inside_every_minibatch(ratio, offline_rows):
    indices = draw(filled(), mode="mix", offline_ratio=ratio)
    assert ((indices < 30).sum(1) == offline_rows).all()


def test_append_draws_uniformly_from_everything():
    counts = draw(filled(), 2000, mode="append").flatten().bincount()
    assert len(counts) == 40
    assert 880 < counts.min() <= counts.max() < 1120


def test_online_draws_only_rows_that_were_written():
    assert draw(filled(4), mode="online").unique().tolist() == [30, 31, 32, 33]
