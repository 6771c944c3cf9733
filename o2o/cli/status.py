"""`o2o status`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from o2o.report.status import Status


def status(folder: str | Path) -> "Status":
    """`o2o status` from Python."""
    from o2o.report.status import read_status  # late, so that help doesn't wait

    return read_status(Path(folder).expanduser())


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="o2o status",
        description="Show each job as not started, running, stopped, failed or finished, with its step, its "
        "last score and the time left. That time is from the job's own speed so far, or else from that of "
        "its other seeds. It leaves out any wait, and what a shared pretraining will save.",
    )
    parser.add_argument("folder", metavar="DIR", help="a sweep, a run, or a folder with either in it")
    print(status(parser.parse_args(arguments).folder))
