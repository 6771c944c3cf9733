"""`python -m tests.dying MOMENT train ...` is `o2o train ...` with a `kill -9` at that moment."""

import os
import signal
import sys
from pathlib import Path

from o2o.agents.base import Agent
from o2o.cli.main import main
from o2o.training.progress import Progress


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def die_in_a_write(descriptor):
    if Path("run/checkpoints/online-0000000020.pt").exists() and list(
        Path("run/checkpoints").glob(".partial*")
    ):
        os.ftruncate(descriptor, 1000)
        die()


if __name__ == "__main__":
    moment = sys.argv[1]
    if moment == "hand-over":
        Agent.take_over = die
    elif moment == "checkpoint-write":
        os.fsync = die_in_a_write
    else:
        Progress.advance = lambda self, step: die() if f"{self._phase}:{step}" == moment else None
    main(sys.argv[2:])
