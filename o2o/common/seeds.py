"""Independent random streams from one seed, so that no part of a run disturbs another."""

import zlib

import numpy as np


def derive_seed(seed: int, stream: str, index: int = 0) -> int:
    sequence = np.random.SeedSequence(seed, spawn_key=(zlib.crc32(stream.encode()), index))
    return int(sequence.generate_state(1)[0])
